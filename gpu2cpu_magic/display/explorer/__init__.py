"""What the pass explorer shows. The pipeline takes a snapshot after each pass, and this compares them.

    steps.py      a kernel's steps, as data and as plain text
    products.py   the steps after the last pass: LLVM IR, assembly, PTX and the translations
    changes.py    the diff of two listings
    prose.py      a step's explanation, remarks and counts, as HTML
    panes.py      the source and the IR, as HTML that explorer.css styles
    highlight.py  their colours, with the lexers of ir_lexer.py

The widgets that choose among the steps are in `notebook/explorer/`.
"""
