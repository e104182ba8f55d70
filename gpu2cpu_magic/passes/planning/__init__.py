"""Decides what the lanes of a vector will be. Read these in order.

costs              the cost model: how many cycles some code would take, with lanes of some kind
choose_lanes       gives each thread loop the cheapest number of lanes, or none
swap_axes          lays the lanes along y, where that is cheaper than along x
split_warps        frees a loop from the 32 lanes that a warp operation needs
own_lanes          makes the members of a thread's `float4` the lanes
across_blocks      makes whole blocks the lanes, where that is cheaper than any plan for their threads
scattered          words the remarks on gathers and scatters
"""
