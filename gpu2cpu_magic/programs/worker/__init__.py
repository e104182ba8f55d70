"""What runs beside the program, in the worker process."""
