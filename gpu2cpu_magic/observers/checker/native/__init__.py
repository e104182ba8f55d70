"""The checker's half that runs during a launch. Numba compiles it; `entry.py` leads to all the rest."""
