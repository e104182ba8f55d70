"""Decides what the lanes of a vector will be. Read these in order.

costs              the cost model: how many cycles some code would take, with lanes of some kind
choose_lanes       gives each thread loop the cheapest number of lanes, or none
across_blocks      makes whole blocks the lanes, where that is cheaper than any plan for their threads
"""
