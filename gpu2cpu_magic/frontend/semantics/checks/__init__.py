"""What nvcc rejects or warns of, although we can run it. Each check reads a typed tree, and changes nothing.

`nvcc_warnings.py` has most of them, with `printf_formats.py` and `host_constants.py`.
"""
