"""The commands that stand in for NVIDIA's. Each reads that tool's own command line, which argparse cannot.

    nvcc.py        compiles and links
    tools.py       compute-sanitizer and the profilers, which run a program that has been built
    nvidia_smi.py  lists the device

`programs/build/toolkit.py` puts them on the PATH.
"""
