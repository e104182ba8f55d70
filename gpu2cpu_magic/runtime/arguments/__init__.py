"""From Python's values to the bytes and addresses that a kernel takes.

`binding` converts a launch's arguments. It asks `dtypes` which arrays suit a pointer, and `tensors` about
PyTorch's. `memory` is for those who copy the arguments afterwards: a device, a replay or another process.
"""
