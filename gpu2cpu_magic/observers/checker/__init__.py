"""The checker: finds the races, unwritten memory and other mistakes that a CPU would hide."""
