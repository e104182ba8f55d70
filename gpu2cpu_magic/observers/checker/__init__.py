"""The checker: finds the races, unwritten memory and other mistakes that a CPU would hide.

kernels.py      a kernel whose launches from Python are checked
launch.py       sets up one launch, and reads what was found
records.py      what Python and the compiled half share: epochs, sites, marks and the checker's state
native/         the half that runs during the launch; `native/races.py` is the race detector
evidence.py     turns what that found into threads and array elements
reports/        puts it into words, with one report for each mistake
memory.py       the checker's own memory
footprint.py    the memory that a launch touched, for finding races between a program's streams
"""
