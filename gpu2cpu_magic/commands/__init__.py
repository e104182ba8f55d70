"""The commands that stand in for NVIDIA's. Each reads that tool's own command line, which argparse cannot.

    nvcc.py        compiles and links
    sanitizer.py   compute-sanitizer, which leads to the checker
    profilers.py   nvprof, ncu and nsys, which lead to the profile; `tools.py` has what they share with it
    nvidia_smi.py  lists the device

`programs/build/toolkit.py` puts them on the PATH.
"""

# The module that serves each. It is imported only when it is needed.
TOOLS = {
    **dict.fromkeys(("compute-sanitizer", "cuda-memcheck"), "sanitizer"),
    **dict.fromkeys(("nvprof", "ncu", "nv-nsight-cu-cli", "nsys"), "profilers"),
    "nvidia-smi": "nvidia_smi",
}
