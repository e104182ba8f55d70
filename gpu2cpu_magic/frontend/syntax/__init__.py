"""From tokens to syntax trees: the outline of a file, and the parser.

First a file is cut into declarations, with no parsing:

    declaration.py          the record of one declaration
    outline.py              where each one ends
    declared_names.py       which names it declares
    packing.py              follows `#pragma pack`

Then a declaration that is needed is parsed:

    parser.py               the parser, with `declaration_parser.py` and `expression_parser.py`
    nodes.py                the nodes that C++ adds to pycparser's
    cursor.py               feeds the parser its tokens, and words its errors

Three modules read what C's grammar cannot:

    names.py                `a::b<c>`
    heads.py                the head of a member function
    template_heads.py       `template <...>`
"""
