"""The calls that do not go straight to a function with a body."""
