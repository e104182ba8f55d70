"""From tokens to syntax trees: the outline of a file, and the parser.

Read `outline.py`, which cuts a file into declarations, and then `parser.py`, which parses one of them into
pycparser's nodes and those of `nodes.py`. `cursor.py` feeds the parser its tokens, and words its errors.
`names.py` and `heads.py` read what C's grammar cannot: `a::b<c>`, and the head of a member function.
`vocabulary.py` lists the keywords, and `literals.py` gives the values of literals.
"""
