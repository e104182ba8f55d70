"""The profile: what a GPU's warps would ask of its memory, worked out from the addresses of a real run.

profiler ─ native ─ rules
   └─ counts, steps
"""
