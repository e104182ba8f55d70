"""The passes that arrange a thread's own work as a CPU's matrix libraries do.

pack             copies a scattered operand, once, into the order in which the lanes will read it
unroll_outer     takes several iterations of a thread's loop through the loop inside it together
split_totals     cuts a loop with too many running totals into loops whose totals fit in the registers
"""
