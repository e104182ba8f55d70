"""The checker and the profile. Both are *observers*: a launch runs as resumable threads on one core, and its
code calls them with all that it does.

    passes/observed ─ backends/cpu/observed ─┬─ native ─ checker ─ reports
                                             └─ profile
"""
