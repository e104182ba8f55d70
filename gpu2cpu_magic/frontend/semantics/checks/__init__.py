"""What C++ or nvcc rejects or warns of, although we could run it."""
