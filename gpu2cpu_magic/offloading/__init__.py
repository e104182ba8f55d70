"""Automatic parallelisation: from sequential C to kernels.

    C ─ front end ─ prepare/ ─ analysis/ ─ outline/ ─┬─ running/ ─ CPU, OpenCL, GPU
                                                     └─ translating/ ─ a CUDA file

The front end reads sequential C into the same IR as CUDA. `analysis/` finds the loops whose iterations are
independent, once `prepare/` has cleared the way. `outline/` makes each such nest into the IR that a CUDA
kernel would have had. From there the passes, targets, checker and translations are the usual ones.

Start with `library`, which the user holds, and `verdicts`, which puts the analysis into words. Then read the
folders from `analysis/` on. `choices` has the targets and the block shapes that a kernel may be given.
"""
