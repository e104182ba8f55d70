"""The checker and the profile. Both are *observers*: a launch tells them all that its threads do.

    front end's IR ─ instrument/ ─ backends/cpu/emit/observed.py ─┬─ checker/native/ ─ checker/reports/
                                                                  └─ profile/

`instrument/` chooses what to tell. The kernel then runs as resumable threads on one core. Its code calls the
observer with each access, as the scheduler does with each barrier and each group of lanes. A place in the
kernel that makes such a call is a *site*.

Read `instrument/__init__.py` first, and then `checker/` or `profile/`. `records.py` serves both.
"""
