"""From Python's values to the bytes and addresses that a kernel takes."""
