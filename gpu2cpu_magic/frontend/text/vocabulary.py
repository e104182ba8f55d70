"""CUDA's keywords and symbols as pycparser's token types, and the names that mark features we lack."""

import re

from ...ir.operations import COMPARISONS

SYMBOLS = {
    "(": "LPAREN", ")": "RPAREN", "[": "LBRACKET", "]": "RBRACKET", "{": "LBRACE", "}": "RBRACE",
    ",": "COMMA", ";": "SEMI", ":": "COLON", "?": "CONDOP", ".": "PERIOD", "->": "ARROW", "...": "ELLIPSIS",
    "+": "PLUS", "-": "MINUS", "*": "TIMES", "/": "DIVIDE", "%": "MOD", "<<": "LSHIFT", ">>": "RSHIFT",
    "&": "AND", "|": "OR", "^": "XOR", "~": "NOT", "&&": "LAND", "||": "LOR", "!": "LNOT",
    "<": "LT", ">": "GT", "<=": "LE", ">=": "GE", "==": "EQ", "!=": "NE",
    "=": "EQUALS", "++": "PLUSPLUS", "--": "MINUSMINUS",
    # The parser goes by an assignment's text, so one type serves for them all.
    **dict.fromkeys(("+=", "-=", "*=", "/=", "%=", "<<=", ">>=", "&=", "|=", "^="), "PLUSEQUAL"),
}  # fmt: skip
OPERATOR_WORDS = {
    "and": "&&", "or": "||", "not": "!", "xor": "^", "bitand": "&", "bitor": "|", "compl": "~",
    "not_eq": "!=", "and_eq": "&=", "or_eq": "|=", "xor_eq": "^=",
}  # fmt: skip
# The IR's operation for each binary operator.
ON_NUMBERS = {"+": "add", "-": "sub", "*": "mul", "/": "div"}
ON_INTEGERS = {"%": "rem", "&": "and", "|": "or", "^": "xor", "<<": "shl", ">>": "shr"}
COMPARING = {symbol: name for name, symbol in COMPARISONS.items()}
# Words for the IR's names of overloaded operators.
OPERATOR_NAMES = {
    **COMPARING, **ON_NUMBERS, **ON_INTEGERS,
    **{f"{symbol}=": f"{name}_to" for symbol, name in (ON_NUMBERS | ON_INTEGERS).items()},
    "()": "call", "[]": "at", "->": "arrow", "=": "assign",
    "++": "next", "--": "previous", "!": "not", "~": "flip",
}  # fmt: skip

ATTRIBUTES = ("alignas", "__align__", "__attribute__", "__declspec", "__launch_bounds__", "__maxnreg__")
NUMBER_WORDS = (
    "void", "bool", "char", "short", "int", "long", "float", "double", "signed", "unsigned",
    "wchar_t", "char16_t", "char32_t", "__int128", "__int128_t", "__uint128_t",
)  # fmt: skip
# Each of these names a type, together with the operand in brackets after it.
TYPEOF_WORDS = ("decltype", "typeof", "__typeof__", "__typeof", "__underlying_type")
# GCC's names for the type traits that cannot be written in C++.
TRAITS = (
    "__is_same", "__is_class", "__is_union", "__is_enum", "__is_base_of", "__is_empty", "__is_polymorphic",
    "__is_abstract", "__is_final", "__is_aggregate", "__is_pod", "__is_trivial", "__is_standard_layout",
    "__is_trivially_copyable", "__has_virtual_destructor", "__has_trivial_destructor",
    "__is_constructible", "__is_trivially_constructible", "__is_nothrow_constructible",
    "__is_assignable", "__is_trivially_assignable", "__is_nothrow_assignable",
)  # fmt: skip
TYPE_KEYWORDS = frozenset((*NUMBER_WORDS, *TYPEOF_WORDS, "auto"))
FUNCTION_NAMES = ("__func__", "__FUNCTION__")
STD = ("std",)  # The namespace, as a path.
DEVICE_SPACES = ("__device__", "__constant__", "__managed__")  # Of the variables that outlive a launch.
ACCESS_WORDS = ("public", "private", "protected")
NAMED_CASTS = ("static_cast", "reinterpret_cast", "const_cast")

# These may stand wherever `const` may, so the parser takes them for qualifiers.
SPECIFIERS = (
    "__global__", "__host__", "__shared__", *DEVICE_SPACES,
    "__restrict__", "__restrict", "__grid_constant__", "__forceinline__", "__noinline__",
    "inline", "__inline__", "__inline",
    "constexpr", "register", "mutable", "explicit", "friend", "virtual",
)  # fmt: skip
UNSUPPORTED_KEYWORDS = {
    **dict.fromkeys(("dynamic_cast", "typeid"), "run-time types (`dynamic_cast` and `typeid`)"),
    **dict.fromkeys(("consteval", "constinit", "co_await", "co_return", "co_yield"), "C++20's keywords"),
    **dict.fromkeys(
        ("_Complex", "__complex__", "__real__", "__imag__", "_Float16", "__float128"),
        "GCC's extra floating-point types",
    ),
    "thread_local": "`thread_local` variables",
    **dict.fromkeys(("try", "catch", "throw"), "exceptions"),
}
# The token type of each of these is its own spelling, in capitals.
_PLAIN_KEYWORDS = (
    "break", "case", "const", "continue", "default", "do", "else", "enum", "extern", "for", "goto", "if",
    "offsetof", "return", "sizeof", "static", "struct", "switch", "typedef", "union", "volatile", "while",
    "template", "typename", "namespace", "operator", "nullptr", "using", "noexcept", "new", "delete",
)  # fmt: skip
KEYWORDS = {
    **{word: word.upper() for word in _PLAIN_KEYWORDS},
    **dict.fromkeys((*NUMBER_WORDS, "auto"), "INT"),
    **dict.fromkeys(TYPEOF_WORDS, "TYPEOF"),
    **dict.fromkeys(TRAITS, "TRAIT"),
    **dict.fromkeys(SPECIFIERS, "RESTRICT"),
    **dict.fromkeys(ATTRIBUTES, "_ALIGNAS"),
    **dict.fromkeys(("alignof", "__alignof__", "__alignof"), "_ALIGNOF"),
    **dict.fromkeys(("true", "false"), "BOOL_CONST"),
    **dict.fromkeys(NAMED_CASTS, "NAMED_CAST"),
    **dict.fromkeys(ACCESS_WORDS, "ACCESS"),
    **dict.fromkeys(UNSUPPORTED_KEYWORDS, "UNSUPPORTED"),
    **dict.fromkeys(("asm", "__asm__", "__asm"), "ASM"),
    "class": "STRUCT",
    "static_assert": "_STATIC_ASSERT",
}

MISSING_LIBRARIES = {
    r"__(has|is|nv_is)_\w+": "some of the compilers' built-in type traits",
    r"(cooperative_groups|cg)::.*": "some parts of cooperative groups",
    r"__nv_(cvt_)?\w*(fp[46]|e[23]m[123])\w*": "the 4-bit and 6-bit floats",
    r"curand\w*(Sobol|DirectionVectors)\w*": "cuRAND's quasi-random generators",
    r"curand.*": "some of cuRAND's device functions",
    r"(nvcuda|wmma)::.*": "products of bits and of 4-bit integers in `wmma`",
    r"texCubemap(Layered)?Grad|CU(tex|surf)Object": "some texture functions",
    r"(cuda::)?std::.*": "most parts of the C++ standard library",
    r"thrust::.*": "Thrust's containers and most of its algorithms in kernels",
    r"cub::.*": "some parts of CUB in kernels",
    r"(cuda|nvstd)::.*": "some parts of libcu++",
    r"cuda[A-Z].*": "most calls to the CUDA runtime from device code",
    r"__is(Global|Shared|Local|Constant)": "address-space intrinsics",
    r"__builtin_.*|__PRETTY_FUNCTION__|__VA_OPT__": "most of GCC's built-in names",
    r"GL(u?(int|byte|short)|float|double|enum|sizei)|Npp\d+[usf]c?": "the types of OpenGL and NPP",
    r"cufft(JIT)?Callback\w*": "cuFFT's callbacks",
    r"va_(list|start|arg|end|copy)": "`va_list` and its macros",
    r"concept|requires": "C++20's concepts",
}
# What libcu++ has for device code, and may be named with no `std::` after `using namespace`.
MISSING_FROM_STD = (
    "variant", "visit", "expected", "mdspan", "bitset", "ref", "cref", "reference_wrapper", "launder",
    "piecewise_construct",
)  # fmt: skip
# Our `std` needs no `#include`, so a program's own function of one of these names hides the library's.
YIELDING_IN_STD = frozenset((
    "accumulate", "advance", "bit_cast", "bit_ceil", "bit_floor", "bit_width", "countl_one", "countl_zero",
    "countr_one", "countr_zero", "distance", "gcd", "has_single_bit", "inner_product", "iota", "lcm", "next",
    "partial_sum", "popcount", "prev", "rotl", "rotr", "atomic", "barrier", "byte", "identity", "latch",
    "micro", "milli", "nano", "optional", "ratio", "span",
))  # fmt: skip
HOST_FUNCTIONS = (
    "rand", "srand", "exit", "abort", "time", "calloc", "qsort", "strlen", "strcmp", "strcpy", "memcmp",
    "strncpy", "strncmp", "strchr", "strcat", "memmove", "realloc", "FILE", "fopen",
    "puts", "putchar", "fprintf", "sprintf", "snprintf", "scanf", "fflush",
    "stdout", "stderr", "cout", "cerr",
)  # fmt: skip


def missing_feature(name: str) -> str:
    """The feature that an undeclared name belongs to, if it is one that CUDA has."""
    return next((feature for names, feature in MISSING_LIBRARIES.items() if re.fullmatch(names, name)), "")
