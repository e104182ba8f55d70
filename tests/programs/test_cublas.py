"""cuBLAS's routines against NumPy's dense arithmetic. Gaps between elements must be left as they are."""

import re
from itertools import product

import numpy as np
import pytest
import scipy.linalg
from programs.library_calls import Calls

from gpu2cpu_magic.programs.build import blas_text
from gpu2cpu_magic.programs.build.blas_routines import ROUTINES

TYPES = {"S": "f4", "D": "f8", "C": "c8", "Z": "c16"}
OPERATIONS = {"CUBLAS_OP_N": lambda a: a, "CUBLAS_OP_T": lambda a: a.T, "CUBLAS_OP_C": lambda a: a.conj().T}
N, T, C = OPERATIONS
HALVES = {"CUBLAS_FILL_MODE_LOWER": np.tril, "CUBLAS_FILL_MODE_UPPER": np.triu}
LOWER, UPPER = HALVES
LEFT, RIGHT = "CUBLAS_SIDE_LEFT", "CUBLAS_SIDE_RIGHT"
UNIT, NON_UNIT = "CUBLAS_DIAG_UNIT", "CUBLAS_DIAG_NON_UNIT"
GAP = 3


class Blas(Calls):
    """Each operand is given as its arguments' text and a view of what is wanted in it."""

    def __init__(self, letter):
        super().__init__()
        self.letter, self.type = letter, np.dtype(TYPES[letter])
        self.real, self.is_complex = np.finfo(self.type).dtype, self.type.kind == "c"
        self.statements.append("cublasCreate(&h); cublasSetPointerMode(h, CUBLAS_POINTER_MODE_DEVICE);")

    def blas(self, name, *arguments, prefix=None):
        self.call(f"cublas{self.letter if prefix is None else prefix}{name}", "h", *arguments)

    def scalar(self, type=None, value=None):
        buffer = self.put(
            self.numbers(type or self.type, 1) if value is None else np.array(value, type or self.type)
        )
        return buffer, buffer.wanted

    def vector(self, n, step):
        buffer = self.put(self.numbers(self.type, (n - 1) * abs(step) + 1))
        return f"{buffer}, {step}", buffer.wanted[::step]

    def matrix(self, rows, columns, operation=N, values=None):
        """It has this shape after the operation."""
        rows, columns = (rows, columns) if operation == N else (columns, rows)
        stored = self.numbers(self.type, columns, rows + GAP)
        if values is not None:
            stored.T[:rows] = values
        buffer = self.put(stored)
        return f"{buffer}, {rows + GAP}", buffer.wanted.T[:rows]

    def dominant(self, n):
        """A matrix whose triangles are well conditioned."""
        return (self.numbers(self.type, n, n) / n + 2 * np.eye(n)).astype(self.type)

    def banded(self, dense, below, above):
        rows, columns = dense.shape
        stored = self.numbers(self.type, below + above + 1, columns)
        for row, column in np.ndindex(rows, columns):
            if -above <= row - column <= below:
                stored[above + row - column, column] = dense[row, column]
        return self.matrix(*stored.shape, values=stored)[0]

    def batch(self, values):
        """A list of pointers to matrices, which are given by rows."""
        made = [self.matrix(*matrix.shape, values=matrix) for matrix in values]
        pointers = ", ".join(text.partition(",")[0] for text, _ in made)
        return f"list({{{pointers}}}), {len(values[0]) + GAP}", [view for _, view in made]


def in_half(half, n):
    return HALVES[half](np.ones((n, n), bool))


def mirrored(a, half, is_hermitian):
    strict = HALVES[half](a) - np.diag(np.diag(a))
    return strict + (strict.conj().T + np.diag(np.diag(a).real) if is_hermitian else HALVES[half](a).T)


def triangle(a, half, diagonal):
    return HALVES[half](a) + (np.eye(len(a)) - np.diag(np.diag(a)) if diagonal == UNIT else 0)


def vectors(b, n, incx, incy):
    (alpha_, alpha), (x_, x), (y_, y) = b.scalar(), b.vector(n, incx), b.vector(n, incy)
    y += alpha * x
    b.blas("axpy", n, alpha_, x_, y_)
    for name, conjugate in [("dotu", False), ("dotc", True)] if b.is_complex else [("dot", False)]:
        result_, result = b.scalar()
        result[:] = np.sum((x.conj() if conjugate else x) * y)
        b.blas(name, n, x_, y_, result_)

    (x_, x), (y_, y) = b.vector(n, incx), b.vector(n, incy)
    y[:] = x
    b.blas("copy", n, x_, y_)
    (x_, x), (y_, y) = b.vector(n, incx), b.vector(n, incy)
    x[:], y[:] = y.copy(), x.copy()
    b.blas("swap", n, x_, y_)
    (x_, x), (y_, y), (c_, c), (s_, s) = b.vector(n, incx), b.vector(n, incy), b.scalar(b.real), b.scalar()
    x[:], y[:] = c * x + s * y, c * y - s.conj() * x
    b.blas("rot", n, x_, y_, c_, s_)

    (alpha_, alpha), (x_, x) = b.scalar(), b.vector(n, abs(incx))
    x *= alpha
    b.blas("scal", n, alpha_, x_)
    x_, x = b.vector(n, abs(incx))
    sizes = abs(x.real.astype("f8")) + abs(x.imag)
    real_prefix = {"C": "Sc", "Z": "Dz"}.get(b.letter)
    for name, value in ("asum", sizes.sum()), ("nrm2", np.linalg.norm(x.astype("c16"))):
        result_, result = b.scalar(b.real)
        result[:] = value
        b.blas(name, n, x_, result_, prefix=real_prefix)
    for name, position in ("amax", sizes.argmax()), ("amin", sizes.argmin()):
        result_, result = b.scalar("i4", 0)
        result[:] = position + 1
        b.blas(name, n, x_, result_, prefix=f"I{b.letter.lower()}")


def rotations(b):
    if b.is_complex:
        prefix = {"C": "Cs", "Z": "Zd"}[b.letter]
        (alpha_, alpha), (x_, x) = b.scalar(b.real), b.vector(5, 2)
        x *= alpha
        return b.blas("scal", 5, alpha_, x_, prefix=prefix)
    for name, given, wanted in [
        ("rotg", (3, 4, 0, 0), (5, 1 / 0.6, 0.6, 0.8)),
        ("rotmg", (1, 1, 2, 1, [0] * 5), (0.8, 0.8, 2.5, 1, [0, 0, -0.5, 0.5, 0])),
    ]:
        operands = [b.scalar(value=value) for value in given]
        for (_, view), value in zip(operands, wanted, strict=True):
            view[:] = value
        b.blas(name, *(text for text, _ in operands))
    (x_, x), (y_, y), (h_, _) = b.vector(5, 2), b.vector(5, -1), b.scalar(value=[-1, 2, 3, 4, 5])
    x[:], y[:] = 2 * x + 4 * y, 3 * x + 5 * y
    b.blas("rotm", 5, x_, y_, h_)


def general_with_vectors(b, m, n):
    (alpha_, alpha), (beta_, beta) = b.scalar(), b.scalar()
    for operation, apply in OPERATIONS.items():
        a_, a = b.matrix(m, n)
        rows, columns = apply(a).shape
        (x_, x), (y_, y) = b.vector(columns, 2), b.vector(rows, -1)
        y[:] = alpha * apply(a) @ x + beta * y
        b.blas("gemv", operation, m, n, alpha_, a_, x_, beta_, y_)
        if m < 10:
            band, (y_, y) = np.triu(np.tril(a, 2), -1), b.vector(rows, 3)
            y[:] = alpha * apply(band) @ x + beta * y
            b.blas("gbmv", operation, m, n, 1, 2, alpha_, b.banded(band, 1, 2), x_, beta_, y_)
    for name in ("geru", "gerc") if b.is_complex else ("ger",):
        (x_, x), (y_, y), (a_, a) = b.vector(m, -2), b.vector(n, 1), b.matrix(m, n)
        a += alpha * np.outer(x, y.conj() if name == "gerc" else y)
        b.blas(name, m, n, alpha_, x_, y_, a_)


def symmetric_with_vectors(b, n, half):
    (alpha_, alpha), (beta_, beta), (real_, real) = b.scalar(), b.scalar(), b.scalar(b.real)
    (a_, a), (x_, x), (z_, z) = b.matrix(n, n), b.vector(n, -2), b.vector(n, 1)
    full, mask = mirrored(a, half, True), in_half(half, n)
    band = np.triu(np.tril(full, 2), -2)
    he, h = ("he", "h") if b.is_complex else ("sy", "s")
    for name, stored, dense in [
        ("symv", [alpha_, a_], mirrored(a, half, False)),
        (f"{he}mv", [alpha_, a_], full),
        (f"{h}pmv", [alpha_, b.put(a.T[mask.T])], full),
        (f"{h}bmv", [2, alpha_, b.banded(band, *((2, 0) if half == LOWER else (0, 2)))], band),
    ]:
        y_, y = b.vector(n, 2)
        y[:] = alpha * dense @ x + beta * y
        b.blas(name, half, n, *stored, x_, beta_, y_)

    one, two = real * np.outer(x, x.conj()), alpha * np.outer(x, z.conj())
    for name, given, added in [
        ("syr", [alpha_, x_], alpha * np.outer(x, x)),
        (f"{he}r", [real_, x_], one),
        (f"{h}pr", [real_, x_], one),
        (f"{he}r2", [alpha_, x_, z_], two + two.conj().T),
        (f"{h}pr2", [alpha_, x_, z_], two + two.conj().T),
    ]:
        if "p" in name:
            c_ = b.put(full.T[mask.T].astype(b.type))
            c_.wanted += added.T[mask.T]
        else:
            c_, c = b.matrix(n, n, values=full)
            c[mask] += added[mask]
        b.blas(name, half, n, *given, c_)


def triangular(b, m, n, half, operation, diagonal):
    options, apply = (half, operation, diagonal), OPERATIONS[operation]
    a_, a = b.matrix(n, n, values=b.dominant(n))
    band = np.triu(np.tril(a, 2), -2)
    for kind, stored, dense in [
        ("tr", [a_], a),
        ("tp", [b.put(a.T[in_half(half, n).T])], a),
        ("tb", [2, b.banded(band, *((2, 0) if half == LOWER else (0, 2)))], band),
    ]:
        for action, work in ("mv", np.matmul), ("sv", np.linalg.solve):
            x_, x = b.vector(n, -2)
            x[:] = work(apply(triangle(dense, half, diagonal)), x)
            b.blas(kind + action, *options, n, *stored, x_)

    (alpha_, alpha), factor = b.scalar(), apply(triangle(a, half, diagonal))
    for side, shape in (LEFT, (n, m)), (RIGHT, (m, n)):
        (x_, x), (c_, c) = b.matrix(*shape), b.matrix(*shape)
        c[:] = alpha * (factor @ x if side == LEFT else x @ factor)
        b.blas("trmm", side, *options, *shape, alpha_, a_, x_, c_)
        (x_, x), inverse = b.matrix(*shape), np.linalg.inv(factor)
        x[:] = alpha * (inverse @ x if side == LEFT else x @ inverse)
        b.blas("trsm", side, *options, *shape, alpha_, a_, x_)


def general(b, m, n, k, transa, transb):
    (alpha_, alpha), (beta_, beta) = b.scalar(), b.scalar()
    first, second = OPERATIONS[transa], OPERATIONS[transb]
    for name in ("gemm", "gemm_64", "gemm3m")[: 2 + b.is_complex]:
        (a_, a), (x_, x), (c_, c) = b.matrix(m, k, transa), b.matrix(k, n, transb), b.matrix(m, n)
        c[:] = alpha * first(a) @ second(x) + beta * c
        b.blas(name, transa, transb, m, n, k, alpha_, a_, x_, beta_, c_)
    (a_, a), (x_, x), (c_, c) = b.matrix(m, n, transa), b.matrix(m, n, transb), b.matrix(m, n)
    c[:] = alpha * first(a) + beta * second(x)
    b.blas("geam", transa, transb, m, n, alpha_, a_, beta_, x_, c_)


def zero_factors(b):
    """An operand whose factor is 0 is not read, so it may be null or hold NaN."""
    (zero_, _), (alpha_, alpha), (a_, a) = b.scalar(value=0), b.scalar(), b.matrix(4, 4)
    for name, arguments, wanted in [
        ("gemm", [4, alpha_, a_, a_, zero_], lambda c: alpha * a @ a),
        ("geam", [alpha_, a_, zero_, "nullptr, 4"], lambda c: alpha * a),
    ]:
        c_, c = b.matrix(4, 4, values=np.nan)
        c[:] = wanted(c)
        b.blas(name, N, N, 4, 4, *arguments, c_)
    c_, c = b.matrix(4, 4)
    c *= alpha
    b.blas("gemm", N, N, 4, 4, 4, zero_, "nullptr, 4", "nullptr, 4", alpha_, c_)


def sided(b, m, n, side, half):
    (alpha_, alpha), (beta_, beta), order = b.scalar(), b.scalar(), m if side == LEFT else n
    for name in ("symm", "hemm")[: 1 + b.is_complex]:
        (a_, a), (x_, x), (c_, c) = b.matrix(order, order), b.matrix(m, n), b.matrix(m, n)
        full = mirrored(a, half, name == "hemm")
        c[:] = alpha * (full @ x if side == LEFT else x @ full) + beta * c
        b.blas(name, side, half, m, n, alpha_, a_, x_, beta_, c_)
    (a_, a), (x_, x), (c_, c) = b.matrix(m, n), b.vector(order, -2), b.matrix(m, n)
    c[:] = x[:, None] * a if side == LEFT else a * x
    b.blas("dgmm", side, m, n, a_, x_, c_)


def rank_updates(b, n, k, half, is_transposed):
    for kind, flip in [("sy", T), ("he", C)][: 1 + b.is_complex]:
        operation, flipped = flip if is_transposed else N, OPERATIONS[flip]
        factors = b.real if kind == "he" else b.type
        (alpha_, alpha), (single_, single), (beta_, beta) = b.scalar(), b.scalar(factors), b.scalar(factors)
        (a_, a), (x_, x) = b.matrix(n, k, operation), b.matrix(n, k, operation)
        a, x = OPERATIONS[operation](a), OPERATIONS[operation](x)
        mixed = alpha * a @ flipped(x)
        for name, given, added in [
            ("rk", [single_, a_], single * a @ flipped(a)),
            ("r2k", [alpha_, a_, x_], mixed + flipped(mixed)),
            ("rkx", [alpha_, a_, x_], mixed),
        ]:
            (c_, c), mask = b.matrix(n, n), in_half(half, n)
            c[mask] = (added + beta * c)[mask]
            if kind == "he":
                np.fill_diagonal(c, c.diagonal().real)
            b.blas(kind + name, half, operation, n, k, *given, beta_, c_)


def batches(b, m, n, k, count):
    (alpha_, alpha), (beta_, beta) = b.scalar(), b.scalar()
    a, x, c = (b.numbers(b.type, count, *shape) for shape in ((k, m), (k, n), (m, n)))
    wanted = alpha * a.mT @ x + beta * c
    c_, views = b.batch(c)
    for view, values in zip(views, wanted, strict=True):
        view[:] = values
    b.blas("gemmBatched", T, N, m, n, k, alpha_, b.batch(a)[0], b.batch(x)[0], beta_, c_, count)

    shared, x_, c_ = b.put(a[0].T), b.put(x.mT), b.put(c.mT)
    c_.wanted[:] = (alpha * a[0].T @ x + beta * c).mT
    b.blas(
        "gemmStridedBatched", T, N, m, n, k, alpha_, shared, k, 0, x_, k, k * n, beta_, c_, m, m * n, count
    )
    y_ = b.put(c[:, :, 0])
    y_.wanted[:] = wanted[:, :, 0]
    b.blas("gemvStridedBatched", T, k, m, alpha_, b.put(a.mT), k, k * m, x_, 1, k * n, beta_, y_, 1, m, count)


def solvers(b, n, has_pivots):
    dense = np.array([b.dominant(n)[::-1] if has_pivots else b.dominant(n) for _ in range(3)])
    (a_, factors), info = b.batch(dense), b.put(np.full(3, 7, "i4"))
    pivots = b.put(np.zeros((3, n), "i4")) if has_pivots else "nullptr"
    info.wanted[:] = 0
    for at, matrix in enumerate(dense):
        factors[at][:], rows = scipy.linalg.lu_factor(matrix)
        if has_pivots:
            pivots.wanted[at] = rows + 1
    b.blas("getrfBatched", n, a_, pivots, info, 3)

    x_, sides = b.batch(b.numbers(b.type, 3, n, 2))
    for matrix, side in zip(dense, sides, strict=True):
        side[:] = np.linalg.solve(matrix.T, side)
    b.blas("getrsBatched", T, n, 2, a_, pivots, x_, "&validity", 3)
    for name, given in ("getri", [a_, pivots]), ("matinv", [b.batch(dense)[0]]):
        c_, inverses = b.batch(dense)
        for inverse in inverses:
            inverse[:] = np.linalg.inv(inverse)
        b.blas(f"{name}Batched", n, *given, c_, info, 3)

    a_, info = b.batch([np.diag([1, 0, 1])])[0], b.put(np.zeros(1, "i4"))
    info.wanted[:] = 2
    b.blas("getrfBatched", 3, a_, "nullptr", info, 1)


def least_squares(b, m, n):
    dense, side = b.numbers(b.type, m, n), b.numbers(b.type, m, 1)
    (factors, reflectors), _ = scipy.linalg.qr(dense, mode="raw")
    (a_, (a,)), tau = b.batch([dense]), b.put(np.zeros(n, b.type))
    a[:], tau.wanted[:] = factors, reflectors
    b.blas("geqrfBatched", m, n, a_, f"list({{{tau}}})", "&validity", 1)
    (a_, (a,)), (c_, (c,)) = b.batch([dense]), b.batch([side])
    a[:], c[:] = factors, scipy.linalg.qr(dense)[0].conj().T @ side
    c[:n] = np.linalg.lstsq(dense, side)[0]
    b.blas("gelsBatched", N, m, n, 1, a_, c_, "&validity", "nullptr", 1)


def every_routine(letter):
    b = Blas(letter)
    vectors(b, 7, 2, -3)
    rotations(b)
    general_with_vectors(b, 5, 7)
    zero_factors(b)
    batches(b, 3, 4, 5, 3)
    least_squares(b, 6, 3)
    for half, flag in product(HALVES, (False, True)):
        rank_updates(b, 5, 3, half, flag)
        sided(b, 4, 6, LEFT if flag else RIGHT, half)
    for half, has_pivots in zip(HALVES, (False, True), strict=True):
        symmetric_with_vectors(b, 6, half)
        solvers(b, 5, has_pivots)
    for options in (LOWER, N, UNIT), (UPPER, C, NON_UNIT), (LOWER, T, NON_UNIT):
        triangular(b, 4, 6, *options)
    for transa, transb in (N, N), (T, C), (C, N):
        general(b, 35, 4, 5, transa, transb)
    return b


def wrong_calls(b, run_program, tmp_path):
    return b.wrong(run_program, tmp_path, "#include <cublas_v2.h>\ncublasHandle_t h;\nint validity;")


@pytest.mark.parametrize("letter", TYPES)
def test_each_routine_agrees_with_numpy(run_program, tmp_path, letter):
    assert wrong_calls(every_routine(letter), run_program, tmp_path) == []


def test_that_tries_each_row_of_the_table():
    called = set(
        re.findall(r"cublas\w+", "".join(every_routine("S").statements + every_routine("C").statements))
    )
    tried = {function.routine.name for function in blas_text.functions("v2") if function.name in called}
    assert tried == {routine.name for routine in ROUTINES}


def test_work_that_is_shared_among_cores_agrees_with_numpy(run_program, tmp_path):
    b = Blas("D")
    vectors(b, 150_001, -1, 2)
    general_with_vectors(b, 501, 603)
    general(b, 403, 301, 20, T, N)
    general(b, 301, 403, 20, N, T)
    triangular(b, 203, 130, UPPER, T, NON_UNIT)
    batches(b, 60, 70, 80, 9)
    for side in LEFT, RIGHT:
        sided(b, 410, 333, side, LOWER)
    assert wrong_calls(b, run_program, tmp_path) == []
