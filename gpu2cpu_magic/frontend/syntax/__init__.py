"""From tokens to syntax trees: the outline of a file, and the parser.

Read `outline.py`, which cuts a file into declarations, and then `parser.py`, which parses one of them into
pycparser's nodes and those of `nodes.py`, with `declaration_parser.py` and `expression_parser.py`.
`cursor.py` feeds the parser its tokens, and words its errors. `names.py`, `heads.py` and `template_heads.py`
read what C's grammar cannot: `a::b<c>`, the head of a member function, and `template <...>`. `packing.py`
follows `#pragma pack`.
"""
