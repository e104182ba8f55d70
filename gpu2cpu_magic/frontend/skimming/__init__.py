"""Reads what it needs from C++ that is never parsed, such as the body of a host function.

Like the outline, this goes by brackets and a few keywords. It knows no types, and uses nothing but tokens.

    brackets       Tokens with their brackets paired. The host's side of a program uses this too.
    declarators    Finds the names that a statement or a parameter declares.
    lambdas        Finds a lambda's parts.
    scopes         What a name means at some place in a host function.
    closures       Makes a class of each `__device__` lambda in host code.
    kernel_names   Names an overloaded kernel by its parameters.
"""
