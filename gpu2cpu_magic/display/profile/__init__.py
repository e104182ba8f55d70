"""How a profile is shown. `observers/profile/` does the counting.

report.py    `Profile`, which users get, and its text
contents.py  what it says, in any form: a summary, notes, and the lines of source to list
words.py     an access's cost in words, and its likely cause
page.py      the form that a notebook shows, with the SVG of pictures.py
"""
