"""The targets that have memory of their own: an NVIDIA GPU, or any OpenCL device.

Read `device` first: it says what every device has. `targets` finds one by its name, `kernels` has the modules
and kernels that launch on it, and `staging` decides what a launch copies there and back.

    kernels ─ staging ─ device ─┬─ opencl                                  our IR, translated
                                └─ gpu ─ gpu_launch ─ gpu_context ─┬─ driver
                                                                   └─ nvrtc ─ prelude    the user's text

A GPU also needs `gpu_arrays` for arguments that are on it already, and `signatures` and `ptx_facts` to learn
of a kernel from what NVRTC made of it. `ptx` is for the explorer.
"""
