"""Draws the results of an ODE ensemble with matplotlib. It is given plain arrays and labels.

`plots.py` has the page that all the pictures share, and the panels of a simulation and of a network.
`diagrams.py` draws the phased scheme. Both are imported late, as matplotlib is slow to load.
"""
