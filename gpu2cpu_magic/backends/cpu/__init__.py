"""The CPU back end: from IR that has been through the passes to machine code in this process.

The passes have already made each decision, such as which threads are the lanes of one vector. So this folder
translates the IR one operation at a time into portable LLVM vectors, with LLVM's own vectorisers off. It adds
a bounds check, or *guard*, to each access that is not proved safe.

What Numba does. It does not compile kernels. We write LLVM IR ourselves, and hand it to LLVM through
llvmlite, the binding that comes with Numba. Calling llvmlite directly, and not through a Numba `intrinsic`,
gives us object code that we can cache on disk under our own key. It also spares each kernel Numba's pipeline,
and lets a launch run without importing Numba. The parts that are easier to write in Python than in LLVM IR,
such as the scheduler of resumable threads and the checker, take the same road through `support/subset/`.

Read `layout.py` first, for the records that generated code and the runtime share, and then `generate.py`,
which drives the rest. Each folder imports only those below it:

    emit/      walks the IR: control flow, thread loops and resumable threads
    memory/    loads, stores and atomics, with their guards
    values/    the LLVM form of each IR value, fat pointers, and where variables are kept
    support/   the native routines that all kernels call
    llvm/      an instruction builder, and arithmetic

`machine.py` runs LLVM on the result, and `listings.py` prints it for the explorer.
"""
