"""The intermediate representation (IR): small, structured, in SSA form, and made to be read.

*Structured* means that there are no jumps: an `if` or a loop owns its bodies, as in MLIR. In *static single
assignment* (SSA) form each value is assigned once. Values keep the user's names, and operations their place
in the source. docs/ir.md explains the notation.

Read `types`, `nodes`, `operations` and `attributes` first. `builder` makes operations, `printer` and `reader`
turn them into text and back, `verifier` checks them, and `interpreter/` says what they mean. `heap`
has the rules of `malloc`.

Every operation has a result for every input. So the interpreter, the IR after each pass and the machine code
agree to the bit, and the tests compare them exactly.
"""
