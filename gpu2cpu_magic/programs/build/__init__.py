"""From source files to an executable. This runs in the user's own process.

`building` drives it all, with the settings that `nvcc_flags` reads and the compiler that `toolchain` finds:

1. The host's preprocessor expands a file, with our `headers`. `host_text` has the result as tokens.
2. `rewriting` makes that plain C++. Kernels become `stubs`, and templates' `instances` are listed.
3. Meanwhile `host_uses` looks for a mistake that C++ allows, and `polling` for an idiom that needs care.
4. The host's compiler and linker make a library, and `host_messages` puts what they say into our format.

The program is linked with `runtime_library`, which is built beside it the first time.
"""
