"""The pieces of Python that a translation has only if it uses them."""

OPENING = """# Translated from CUDA by gpu2cpu. It needs only NumPy and Numba.
# Call a kernel with its grid, its block and its arguments. A grid or a block is a number or a tuple.
"""

LAUNCH = """dim3 = namedtuple("dim3", "x y z", defaults=(1, 1))
compiled = njit(error_model="numpy", fastmath={"contract"})


def each_block(run_block, gridDim, blockDim, arguments):
    for number in prange(gridDim.x * gridDim.y * gridDim.z):
        row, x = divmod(int64(number), gridDim.x)
        run_block(dim3(x, row % gridDim.y, row // gridDim.y), blockDim, gridDim, *arguments)


in_parallel, in_order = njit(each_block, parallel=True), njit(each_block)


def sizes(shape, axes="xyz"):
    shape = dim3(*map(int, np.atleast_1d(shape)))
    if math.prod(shape[len(axes) :]) > 1:
        raise ValueError(f"the kernel's threads differ only in {axes}, but its block is {shape}")
    return shape"""

ATOMIC = '''def atomic(operation):
    """Numba has no atomics for the CPU, so this asks LLVM for one."""

    @intrinsic
    def update(_, array, index, value):
        def generate(context, builder, signature, arguments):
            data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
            return builder.atomic_rmw(operation, builder.gep(data, arguments[1:2]), arguments[2], "monotonic")

        return array.dtype(array, int64, array.dtype), generate

    return update'''

SATURATE = '''@compiled
def {name}(x):
    """As on a GPU, what does not fit becomes the nearest that does."""
    if {lowest}.0 <= x < {highest} + 1.0:
        return {held}(x)
    return {held}({highest}) if x > 0 else {held}({lowest} if x < 0 else {of_nan})'''

BY_LLVM = """@intrinsic
def {name}(_, {parameters}):
    return x({types}), lambda context, builder, signature, arguments: builder.{call}"""

HELPERS = {
    "flat": '''def flat(array, dtype):
    """What a pointer points to, as one row. It is never a copy."""
    array = np.empty(0, dtype) if array is None else np.asarray(array)
    if not array.flags.c_contiguous or (array.dtype != dtype and not np.dtype(dtype).names):
        raise TypeError(f"expected a contiguous array of {np.dtype(dtype)}, but got one of {array.dtype}")
    return array.reshape(-1).view(dtype)''',
    "unsigned": '''@compiled
def unsigned(x):
    """C's `unsigned`, held in an int64. Numba would make a float of a mix of signed and unsigned."""
    return int64(x) & 0xFFFFFFFF''',
    "quotient": '''@compiled
def quotient(a, b):
    """C's `/`, which rounds toward zero."""
    return a // b + (a % b != 0 and (a < 0) != (b < 0))''',
    "remainder": '''@compiled
def remainder(a, b):
    """C's `%`, which has the sign of `a`."""
    return a % b - b * (a % b != 0 and (a < 0) != (b < 0))''',
    "address": """@compiled
def address(array, index):
    return uint64(int64(array.ctypes.data) + index * array.itemsize if array.size else 0)""",
    "printf": """@njit
def printf(format, *values):
    with objmode():
        print(format % values, end="")""",
    "fma": BY_LLVM.format(name="fma", parameters="x, y, z", types="x, x, x", call="fma(*arguments)"),
    "count_ones": BY_LLVM.format(name="count_ones", parameters="x", types="x", call="ctpop(*arguments)"),
    "reverse_bits": BY_LLVM.format(
        name="reverse_bits", parameters="x", types="x", call="bitreverse(*arguments)"
    ),
    "leading_zeros": """@compiled
def leading_zeros(x):
    count = 64
    while x:
        x, count = x >> uint64(1), count - 1
    return count""",
}
