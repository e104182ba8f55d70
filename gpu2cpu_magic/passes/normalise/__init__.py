"""The passes that bring the front end's IR into the form that all the others expect.

They run in this order: `native_forms`, `lower_exits`, `inline`, `ssa`, `fuse_operators`, `specialise`
and `specialise_textures`.
"""
