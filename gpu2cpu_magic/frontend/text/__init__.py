"""From a file's text to tokens: the lexer and the preprocessor.

Read `tokens.py` (the lexer), `macros.py` and `preprocessor.py`. `conditions.py` evaluates an `#if`.
`vocabulary.py` lists the keywords, `literals.py` gives the values of literals, and `cuda_headers.py` says
which macros CUDA's headers define.
"""
