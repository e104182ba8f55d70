"""Writes cuBLAS's headers and functions from the table in `blas_routines.py`.

All the functions of a row pass their arguments and types to one function, which fills a `Call`:

    cublasStatus_t cublasScopy(cublasHandle_t handle, int n, const float *x, int incx, float *y, int incy) {
        return row8_copy({handle, CUDA_R_32F, ...}, n, {x, CUDA_R_32F, incx}, {y, CUDA_R_32F, incy});
    }
"""

import re
from collections.abc import Iterator
from functools import cache
from itertools import product
from typing import NamedTuple

from .blas_routines import BFLOAT16, COMPLEX, DOUBLE_COMPLEX, HALF, PREFIXES, ROUTINES, Routine

DATA_TYPES = {
    "float": "CUDA_R_32F",
    "double": "CUDA_R_64F",
    COMPLEX: "CUDA_C_32F",
    DOUBLE_COMPLEX: "CUDA_C_64F",
    HALF: "CUDA_R_16F",
    BFLOAT16: "CUDA_R_16BF",
    "int": "CUDA_R_32I",
    "int64_t": "CUDA_R_64I",
}
REAL_PARTS = {COMPLEX: "float", DOUBLE_COMPLEX: "double"}
# Each option's type, and BLAS's letter for each of its values.
OPTIONS = {
    **dict.fromkeys(("trans", "transa", "transb"), ("cublasOperation_t", "NTC")),
    "uplo": ("cublasFillMode_t", "LU"),
    "side": ("cublasSideMode_t", "LR"),
    "diag": ("cublasDiagType_t", "NU"),
}
# The roles that a name's shape does not tell. Each is a method of `Call`.
ROLES = {
    **dict.fromkeys(OPTIONS, "option"),
    **dict.fromkeys(("m", "n", "k", "kl", "ku", "nrhs"), "size"),
    **dict.fromkeys(("pivots", "info"), "integers"),
    **dict.fromkeys(("AP", "tau"), "array"),
    "param": "scalar",
    "validity": "validity",
}
USES = {"": "READS", "&": "UPDATES", ">": "WRITES"}
WORD = re.compile(r"([&>]?)(\w+)(?::(\w+))?(?:\[(.*)\])?")


class Form(NamedTuple):
    """One way to call a routine."""

    suffix: str = ""
    batch: str = ""  # "list" or "stride".
    names_types: bool = False  # Each vector and matrix is followed by its type.
    last: str = ""  # Parameters that follow the others. `compute` is the type of the arithmetic.
    has_64: bool = True  # There is also one whose sizes have 64 bits.
    interface: str = "v2"


COMPUTE = "cublasComputeType_t compute, cublasGemmAlgo_t algorithm"
FORMS = {
    "plain": Form(),
    "scalars": Form(has_64=False),
    "Batched": Form("Batched", "list"),
    "StridedBatched": Form("StridedBatched", "stride"),
    "Solver": Form("Batched", "list", has_64=False),
    "ExactEx": Form("Ex", names_types=True),
    "TypedEx": Form("Ex", names_types=True),
    "VectorEx": Form("Ex", "", True, "cudaDataType compute"),
    "Ex": Form("Ex", "", True, COMPUTE),
    "BatchedEx": Form("BatchedEx", "list", True, COMPUTE),
    "StridedBatchedEx": Form("StridedBatchedEx", "stride", True, COMPUTE),
    "Xt": Form(has_64=False, interface="xt"),
    "legacy": Form(has_64=False, interface="legacy"),
}


class Parameter(NamedTuple):
    """One word of a row."""

    name: str
    role: str
    use: str
    detail: str  # What follows its colon.
    shape: str


@cache
def _parameters(routine: Routine) -> list[Parameter]:
    parameters = []
    for mark, name, detail, shape in (WORD.findall(word)[0] for word in routine.parameters.split()):
        role = ROLES.get(name) or ("scalar" if not shape else "matrix" if name.isupper() else "vector")
        parameters.append(Parameter(name, role, USES[mark], detail, shape))
    return parameters


class Function(NamedTuple):
    """One of cuBLAS's functions. `integer` is the type of its sizes."""

    routine: Routine
    prefix: str
    form: Form
    integer: str

    @property
    def name(self) -> str:
        name = self.routine.name.capitalize() if self.prefix == "any" else self.prefix + self.routine.name
        library = "cublasXt" if self.form.interface == "xt" else "cublas"
        return library + name + self.form.suffix + ("_64" if self.integer == "int64_t" else "")

    def element_type(self, parameter: Parameter) -> str:
        types = PREFIXES[self.prefix]
        if parameter.detail == "index" or parameter.role == "integers":
            return self.integer
        if parameter.role == "scalar":
            return REAL_PARTS.get(types.scalar, types.scalar) if parameter.detail else types.scalar
        if self.form.names_types:
            return "void"
        return types.input if parameter.use == "READS" else types.result

    def scale_type(self) -> str:
        """An expression for the type that stands for the arithmetic."""
        types = PREFIXES[self.prefix]
        if types.scalar != "void":
            return DATA_TYPES[types.result if types.result in REAL_PARTS else types.scalar]
        last = [operand.name for operand in _parameters(self.routine) if operand.shape][-1]
        return f"scale_type(compute, {last}_type)" if self.form.last else f"working_type({last}_type)"

    def passing(self, parameter: Parameter) -> tuple[str, str]:
        """The C parameters that a word stands for, and the argument that they make for the row's function."""
        name, role, form = parameter.name, parameter.role, self.form
        if role == "option":
            return f"{OPTIONS[name][0]} {name}", name
        if role == "size":
            return f"{self.integer} {name}", f"Size({name}, '{name}')" if name in ("m", "n") else name
        if role == "validity":
            return f"int *{name}", name

        element = self.element_type(parameter)
        is_operand = role in ("matrix", "vector", "array")
        is_list = is_operand and form.batch == "list"
        const = "const " if parameter.use == "READS" else ""
        declared = [f"{const}{element} *const {name}[]" if is_list else f"{const}{element} *{name}"]
        if element != "void":
            fields = [name, DATA_TYPES[element]]
        elif is_operand or form.last != COMPUTE:
            declared.append(f"cudaDataType {name}_type")
            fields = [name, f"{name}_type"]
        else:
            fields = [name, self.scale_type()]
        step = "1"
        if role in ("matrix", "vector"):
            declared.append(f"{self.integer} {_step_name(parameter)}")
            step = f"Word({_step_name(parameter)})"
        if is_operand and form.batch == "stride":
            declared.append(f"long long {name}_stride")
            fields += [step, f"{name}_stride"]
        else:
            fields += [step, "0", "true"] if is_list else [step]
        return ", ".join(declared), "{" + ", ".join(fields) + "}"

    def head(self) -> str:
        declared = ["cublasXtHandle_t handle" if self.form.interface == "xt" else "cublasHandle_t handle"]
        declared += [self.passing(parameter)[0] for parameter in _parameters(self.routine)]
        if self.form.batch:
            declared.append(f"{self.integer} batch")
        if self.form.last:
            declared.append(self.form.last)
        return f"cublasStatus_t {self.name}({', '.join(declared)})"

    def body(self) -> str:
        batch, is_mixed = "batch" if self.form.batch else "1", str(self.form.names_types).lower()
        arguments = [f"{{handle, {self.scale_type()}, {batch}, {is_mixed}}}"]
        arguments += [self.passing(parameter)[1] for parameter in _parameters(self.routine)]
        return f"{{ return {_row_name(self.routine)}({', '.join(arguments)}); }}"

    def heads(self) -> Iterator[str]:
        """Its head, and that of its C++ overload from before CUDA 11, whose arithmetic is a type of data."""
        yield f"GPU2CPU_C {self.head()}"
        if self.form.last == COMPUTE and self.integer == "int":
            yield self.head().replace("cublasComputeType_t", "cudaDataType")


def _step_name(operand: Parameter) -> str:
    return f"ld{operand.name.lower()}" if operand.role == "matrix" else f"inc{operand.name}"


def _row_name(routine: Routine) -> str:
    return f"row{ROUTINES.index(routine)}_{routine.name}"


@cache
def functions(interface: str) -> list[Function]:
    """The functions of "v2", "xt" or "legacy"."""
    found = []
    for routine in ROUTINES:
        forms = [FORMS[name] for name in routine.forms.split() if FORMS[name].interface == interface]
        for form, prefix in product(forms, routine.prefixes.split()):
            found.append(Function(routine, prefix, form, "size_t" if interface == "xt" else "int"))
            if form.has_64:
                found.append(Function(routine, prefix, form, "int64_t"))
    return found


def function_names() -> set[str]:
    return {function.name for interface in ("v2", "xt") for function in functions(interface)}


# ---- The legacy interface


def _legacy(function: Function, name: str) -> tuple[str, str]:
    """The head and the body of a function of `cublas.h`, which calls the present one."""
    result, declared, arguments = "void", [], ["legacy::handle()"]
    for parameter in _parameters(function.routine):
        word = parameter.name
        if parameter.role == "option":
            type, letters = OPTIONS[word]
            declared.append(f"char {word}")
            arguments.append(f'{type}(legacy::number_of({word}, "{letters}"))')
        elif parameter.role == "scalar" and not parameter.shape:
            if word == "result":
                result = function.element_type(parameter)
            else:
                declared.append(f"{function.element_type(parameter)} {word}")
            arguments.append(f"&{word}")
        else:
            declared.append(function.passing(parameter)[0])
            has_step = parameter.role in ("matrix", "vector")
            arguments += [word, _step_name(parameter)] if has_step else [word]
    body = f"legacy::latest_status = {function.name}({', '.join(arguments)});"
    if result != "void":
        body = f"{result} result = {{}}; {body} return result;"
    return f"{result} {name}({', '.join(declared)})", f"{{ {body} }}"


# ---- Headers

LINKAGE = '#ifdef __cplusplus\n#define GPU2CPU_C extern "C"\n#else\n#define GPU2CPU_C\n#endif\n'


def _declarations(function: Function) -> Iterator[str]:
    head, *overloads = function.heads()
    yield f"{head};"
    yield from (f"#ifdef __cplusplus\n{overload};\n#endif" for overload in overloads)
    if function.form.interface == "v2" and not function.form.suffix and function.integer == "int":
        yield f"#define {function.name}_v2 {function.name}"


@cache
def header(interface: str) -> str:
    """The text of `gpu2cpu_blas_v2.h`, `gpu2cpu_blas_xt.h` or `gpu2cpu_blas_legacy.h`."""
    lines = ["#pragma once", "#include <cublas_api.h>", LINKAGE]
    for function in functions(interface):
        if interface == "legacy":
            lines.append(f"{_legacy(function, function.name)[0]} GPU2CPU_LEGACY({function.name});")
        else:
            lines += _declarations(function)
    return "\n".join(lines) + "\n"


# ---- Definitions


def _row_function(routine: Routine) -> str:
    """The function that all of a row's forms call."""
    declared, steps, last_steps = ["Form form"], [], []
    scalar, before = "", ""
    for name, role, use, detail, shape in _parameters(routine):
        if role == "option":
            declared.append(f"{OPTIONS[name][0]} {name}")
            steps.append(f'call.option("{name}", {name}, "{detail or OPTIONS[name][1]}");')
        elif role == "size":
            declared.append(f"Size {name}")
            steps.append(f'call.size("{name}", {name});')
        elif role == "validity":
            declared.append(f"int *{name}")
            steps.append(f"out({name}) = -1;")
            last_steps.append(f"*{name} = 0;")
        else:
            declared.append(f"const Given &{name}")
            arguments = [f'"{name}"', use, name, f"shape({shape or 1})"]
            if role != "scalar" and scalar and (use == "READS" or before == scalar):
                arguments.append(f'"{scalar}"')
            steps.append(f"call.{role}({', '.join(arguments)});")
        scalar, before = name if name in ("alpha", "beta") else scalar, name
    body = "\n        ".join([*steps, "call.submit();", *last_steps])
    return f"""
static cublasStatus_t {_row_name(routine)}({", ".join(declared)}) {{
    static Fortran routine("{routine.name}");
    return blas::attempt([&] {{
        Call call(form, routine, methods::{routine.method});
        {body}
    }});
}}"""


def _definitions(defined: list[Function]) -> str:
    rows = map(_row_function, dict.fromkeys(function.routine for function in defined))
    texts = [f"{head} {function.body()}" for function in defined for head in function.heads()]
    return "\n".join(['#include "blas/blas.h"', "using namespace blas;", LINKAGE, *rows, *texts])


def usual_definitions() -> str:
    return _definitions([function for function in functions("v2") if function.integer == "int"])


def rare_definitions() -> str:
    """cuBLASXt, the legacy interface and the functions with 64-bit sizes."""
    wide = [function for function in functions("v2") if function.integer != "int"]
    texts = [_definitions(functions("xt") + wide)]
    for function in functions("legacy"):
        head, body = _legacy(function, f"gpu2cpu_legacy_{function.name}")
        texts += [f'extern "C" {function.head()};', f"GPU2CPU_C {head} {body}"]
    return "\n".join(texts)
