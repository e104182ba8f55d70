"""What C++ or nvcc rejects or warns of, although we could run it.

`nvcc_warnings.py`, `printf_formats.py` and `host_constants.py` give warnings. `narrowing.py` and
`cast_rules.py` make a substitution fail. Each can be read by itself.
"""
