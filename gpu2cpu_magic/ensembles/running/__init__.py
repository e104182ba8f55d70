"""Integrates an ensemble, and gathers its statistics. `ensemble.py` drives the others:

    request.py      checks the user's arguments, and lays out the time points and the steps
    smoothness.py   decides whether whole steps will do, or the kernel must be able to split them
    integrator.py   the kernel, and one launch of it
    bumps.py        finds out by trial whether the steps pass over a narrow bump
    blowups.py      the pilot run, and step doubling, which tell unstable trajectories from large ones
    workers.py      runs the batches, here or on a Dask cluster
    moments.py      the job of `simulate`: means and pooled variances
    network.py      the job of `transitions`: tables of counts, and inference from them

A trajectory is a function of the seed and its own number. So any worker can run any trajectory, or run it
again, and no path is ever stored for later.
"""
