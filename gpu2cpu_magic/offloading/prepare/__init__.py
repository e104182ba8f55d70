"""Rewrites a function, so that more of its loops can be analysed and can run in parallel.

`preparing` has the list of steps. It inlines calls itself, and the other steps are:

    copying          `memcpy` and `memset` become loops
    unpacking        numbers in structs, and behind pointers, become plain variables
    workspace        a `malloc` in a loop is hoisted out of it
    privatisation    each iteration gets its own copy of a scratch array
"""
