"""Seeded random C++17 programs, whose output is compared with g++'s.

Each is valid, has no undefined or unspecified behaviour, and prints all that it observes.

    program.py    the text being written, and the detection idiom
    helpers.py    the C++ with which programs print values and types
    values.py     random types and values to convert between
    topics.py     which of the other modules writes the program for a seed
    gcc.py        runs many programs in one g++ run
    sweep.py      the command that compares a range of seeds
"""
