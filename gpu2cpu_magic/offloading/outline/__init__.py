"""Takes the parallel loops out of a function, and makes each a kernel."""
