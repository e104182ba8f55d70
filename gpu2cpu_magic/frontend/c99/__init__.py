"""What sequential C has, and CUDA has not."""
