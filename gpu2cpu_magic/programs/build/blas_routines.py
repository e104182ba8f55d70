"""cuBLAS's routines, a row for each. `blas_text.py` writes the headers and the C++ functions from them.

A row lists the parameters that follow the handle, in cuBLAS's order:

    transa uplo side diag   an option. `trans:NTT` gives BLAS's letters for its values
    m n k kl ku nrhs        a size
    alpha                   a scalar, on the host or the device as the pointer mode says; `alpha:real` if
                            it is real in a complex routine
    x[n]                    a vector and its increment
    A[m,k,transa]           a matrix and its leading dimension. The brackets hold the arguments of one of the
                            `shape` functions in `host/blas/blas.h`
    &y[n]  >C[m,n]          an operand that is read and written, or only written

An input is left unread if the scalar before it is 0, as in any BLAS.
"""

from typing import NamedTuple


class Routine(NamedTuple):
    """One row. `method` is how it is worked out: see `methods` in `host/blas/blas.h`.

    Each of the `prefixes` with each of the `forms` is one of cuBLAS's functions, as `S` with `Batched` is
    `cublasSgemmBatched`. `blas_text.FORMS` says what the forms are.
    """

    name: str
    prefixes: str
    parameters: str
    forms: str = "plain legacy"
    method: str = "fortran"


class Types(NamedTuple):
    """What a prefix stands for."""

    input: str
    result: str
    scalar: str


HALF, BFLOAT16, COMPLEX, DOUBLE_COMPLEX = (
    "struct __half",
    "struct __nv_bfloat16",
    "cuComplex",
    "cuDoubleComplex",
)
PREFIXES = {
    **dict.fromkeys(("S", "Is"), Types("float", "float", "float")),
    **dict.fromkeys(("D", "Id"), Types("double", "double", "double")),
    **dict.fromkeys(("C", "Ic"), Types(COMPLEX, COMPLEX, COMPLEX)),
    **dict.fromkeys(("Z", "Iz"), Types(DOUBLE_COMPLEX, DOUBLE_COMPLEX, DOUBLE_COMPLEX)),
    **dict.fromkeys(("Cs", "Sc"), Types(COMPLEX, COMPLEX, "float")),
    **dict.fromkeys(("Zd", "Dz"), Types(DOUBLE_COMPLEX, DOUBLE_COMPLEX, "double")),
    "H": Types(HALF, HALF, HALF),
    "HSH": Types(HALF, HALF, "float"),
    "HSS": Types(HALF, "float", "float"),
    "TST": Types(BFLOAT16, BFLOAT16, "float"),
    "TSS": Types(BFLOAT16, "float", "float"),
    **dict.fromkeys(("any", "I"), Types("void", "void", "void")),  # The program names each operand's type.
}

REAL, COMPLEXES, ALL = "S D", "C Z", "S D C Z"
BATCHES = "Batched StridedBatched"
LEVEL_3 = "plain legacy Xt"

DOT = "n x[n] y[n] >result"
GEMV = "trans m n alpha A[m,n] x[trans?m:n] beta &y[trans?n:m]"
GBMV = "trans m n kl ku alpha A[band(kl+ku+1,n)] x[trans?m:n] beta &y[trans?n:m]"
SYMV = "uplo n alpha A[n,uplo] x[n] beta &y[n]"
SBMV = "uplo n k alpha A[band(k+1,n)] x[n] beta &y[n]"
SPMV = "uplo n alpha AP[packed(n)] x[n] beta &y[n]"
TRMV = "uplo trans diag n A[n,uplo,diag] &x[n]"
TBMV = "uplo trans diag n k A[band(k+1,n)] &x[n]"
TPMV = "uplo trans diag n AP[packed(n)] &x[n]"
GER = "m n alpha x[m] y[n] &A[m,n]"
SYR2 = "uplo n alpha x[n] y[n] &A[n,uplo]"
SPR2 = "uplo n alpha x[n] y[n] &AP[packed(n)]"
GEMM = "transa transb m n k alpha A[m,k,transa] B[k,n,transb] beta &C[m,n]"
SYMM = "side uplo m n alpha A[order(side,m,n),uplo] B[m,n] beta &C[m,n]"
SYR2K = "uplo trans:NTT n k alpha A[n,k,trans] B[n,k,trans] beta &C[n,uplo]"
HER2K = "uplo trans:NCC n k alpha A[n,k,trans] B[n,k,trans] beta:real &C[n,uplo]"
TRIANGLE = "side uplo trans diag m n alpha A[order(side,m,n),uplo,diag]"

ROUTINES = [
    # Vectors
    Routine("amax", "Is Id Ic Iz", "n x[n] >result:index", method="amax"),
    Routine("amin", "Is Id Ic Iz", "n x[n] >result:index", method="amin"),
    Routine("asum", "S D Sc Dz", "n x[n] >result", method="asum"),
    Routine("nrm2", "S D Sc Dz", "n x[n] >result", method="nrm2"),
    Routine("dot", REAL, DOT, method="dot"),
    Routine("dotu", COMPLEXES, DOT, method="dot"),
    Routine("dotc", COMPLEXES, DOT, method="dot"),
    Routine("axpy", ALL, "n alpha x[n] &y[n]"),
    Routine("copy", ALL, "n x[n] >y[n]"),
    Routine("swap", ALL, "n &x[n] &y[n]"),
    Routine("scal", "S D C Z Cs Zd", "n alpha &x[n]"),
    Routine("rot", "S D C Z Cs Zd", "n &x[n] &y[n] c:real s"),
    Routine("rotg", ALL, "&a &b >c:real >s", "scalars"),
    Routine("rotm", REAL, "n &x[n] &y[n] param[5]"),
    Routine("rotmg", REAL, "&d1 &d2 &x1 y1 >param[5]", "scalars"),
    # Vectors of any type
    Routine("amax", "I", "n x[n] >result:index", "ExactEx", "amax"),
    Routine("amin", "I", "n x[n] >result:index", "ExactEx", "amin"),
    Routine("asum", "any", "n x[n] >result", "VectorEx", "asum"),
    Routine("nrm2", "any", "n x[n] >result", "VectorEx", "nrm2"),
    Routine("dot", "any", DOT, "VectorEx", "dot"),
    Routine("dotc", "any", DOT, "VectorEx", "dot"),
    Routine("axpy", "any", "n alpha x[n] &y[n]", "VectorEx"),
    Routine("copy", "any", "n x[n] >y[n]", "ExactEx"),
    Routine("swap", "any", "n &x[n] &y[n]", "ExactEx"),
    Routine("scal", "any", "n alpha &x[n]", "VectorEx"),
    # A matrix and vectors
    Routine("gemv", ALL, GEMV, f"plain legacy {BATCHES}"),
    Routine("gemv", "HSH HSS TST TSS", GEMV, BATCHES),
    Routine("gbmv", ALL, GBMV),
    Routine("symv", ALL, SYMV),
    Routine("hemv", COMPLEXES, SYMV),
    Routine("sbmv", REAL, SBMV),
    Routine("hbmv", COMPLEXES, SBMV),
    Routine("spmv", REAL, SPMV),
    Routine("hpmv", COMPLEXES, SPMV),
    *(Routine(name, ALL, TRMV) for name in ("trmv", "trsv")),
    *(Routine(name, ALL, TBMV) for name in ("tbmv", "tbsv")),
    *(Routine(name, ALL, TPMV) for name in ("tpmv", "tpsv")),
    Routine("ger", REAL, GER),
    *(Routine(name, COMPLEXES, GER) for name in ("geru", "gerc")),
    Routine("syr", ALL, "uplo n alpha x[n] &A[n,uplo]"),
    Routine("her", COMPLEXES, "uplo n alpha:real x[n] &A[n,uplo]"),
    Routine("spr", REAL, "uplo n alpha x[n] &AP[packed(n)]"),
    Routine("hpr", COMPLEXES, "uplo n alpha:real x[n] &AP[packed(n)]"),
    Routine("syr2", REAL, SYR2),
    Routine("her2", COMPLEXES, SYR2),
    Routine("spr2", REAL, SPR2),
    Routine("hpr2", COMPLEXES, SPR2),
    # Matrices
    Routine("gemm", ALL, GEMM, f"{LEVEL_3} {BATCHES}"),
    Routine("gemm", "H", GEMM, f"plain {BATCHES}"),
    Routine("gemm", "S C", GEMM, "TypedEx"),
    Routine("gemm", "any", GEMM, "Ex BatchedEx StridedBatchedEx"),
    Routine("gemm3m", COMPLEXES, GEMM, "plain"),
    Routine("symm", ALL, SYMM, LEVEL_3),
    Routine("hemm", COMPLEXES, SYMM, LEVEL_3),
    Routine("syrk", ALL, "uplo trans:NTT n k alpha A[n,k,trans] beta &C[n,uplo]", LEVEL_3),
    Routine(
        "herk", COMPLEXES, "uplo trans:NCC n k alpha:real A[n,k,trans] beta:real &C[n,uplo]", "plain legacy"
    ),
    Routine("syr2k", ALL, SYR2K, LEVEL_3),
    Routine("her2k", COMPLEXES, HER2K, LEVEL_3),
    Routine("syrkx", ALL, SYR2K, "plain", "syrkx"),
    Routine("herkx", COMPLEXES, HER2K, "plain", "herkx"),
    Routine("trsm", ALL, f"{TRIANGLE} &B[m,n]", f"{LEVEL_3} Batched"),
    Routine("trmm", ALL, f"{TRIANGLE} B[m,n] >C[m,n]", "plain Xt", "trmm"),
    Routine("geam", ALL, "transa transb m n alpha A[m,n,transa] beta B[m,n,transb] >C[m,n]", "plain", "geam"),
    Routine("dgmm", ALL, "side m n A[m,n] x[order(side,m,n)] >C[m,n]", "plain", "dgmm"),
    # Batches of factorisations. `info` has a number for each matrix, and `validity` is one for the host.
    Routine("getrf", ALL, "n &A[n,n] >pivots[n] >info[1]", "Solver", "getrf"),
    Routine("getrs", ALL, "trans n nrhs A[n,n] pivots[n] &B[n,nrhs] validity", "Solver", "getrs"),
    Routine("getri", ALL, "n A[n,n] pivots[n] >C[n,n] >info[1]", "Solver", "getri"),
    Routine("matinv", ALL, "n A[n,n] >C[n,n] >info[1]", "Solver", "matinv"),
    Routine("geqrf", ALL, "m n &A[m,n] >tau[least(m,n)] validity", "Solver", "geqrf"),
    Routine("gels", ALL, "trans m n nrhs &A[m,n] &C[m,nrhs] validity >info[1]", "Solver", "gels"),
]
