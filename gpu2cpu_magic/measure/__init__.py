"""Times one launch in several ways, beside other kernels and Python."""
