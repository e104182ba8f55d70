"""cuRAND's host functions, against NVIDIA's own library, whose host generators need no GPU."""

import ctypes
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest

from gpu2cpu_magic import CompileError

TYPES = {"XORWOW": 101, "MRG32K3A": 121, "PHILOX4_32_10": 161}
NUMBERS = {"unsigned": np.uint32, "float": np.float32, "double": np.float64}
REALS = {"unsigned": ctypes.c_double, "float": ctypes.c_float, "double": ctypes.c_double}
SHOWN = 3  # The last numbers of each call.
# A setting and its value, or else a function, its type of number, a count and the distribution's parameters.
# The long calls take every state through more than one turn.
CALLS = [
    ("Generate", "unsigned", 5),
    ("SetPseudoRandomGeneratorSeed", 0x123456789ABCDEF),
    ("SetGeneratorOffset", 2**40 + 3),
    ("GenerateUniform", "float", 7),
    ("GenerateNormal", "float", 300_000, 1, 2),
    ("GenerateNormal", "float", 3, 0, 1),
    ("GenerateUniformDouble", "double", 300_001),
    ("GenerateLogNormalDouble", "double", 10, 1, 0.5),
    ("SetPseudoRandomGeneratorSeed", 9),
    ("GenerateNormalDouble", "double", 10, 0, 1),
    ("GenerateLogNormal", "float", 4, 0, 1),
    *(("GeneratePoisson", "unsigned", 101, mean) for mean in (0.5, 30, 900, 2500, 0)),
    ("Generate", "unsigned", 300_000),
]


@pytest.fixture(scope="module")
def nvidias():
    package = find_spec("nvidia") and find_spec("nvidia.curand")
    if not package:
        pytest.skip("nvidia-curand-cu12 is not installed")
    return ctypes.CDLL(str(next(Path(package.submodule_search_locations[0]).glob("lib/libcurand.so*"))))


def nvidias_rows(library, type):
    generator = ctypes.c_void_p()
    library.curandCreateGeneratorHost(ctypes.byref(generator), type)
    for name, *arguments in CALLS:
        function = getattr(library, f"curand{name}")
        if name.startswith("Set"):
            function(generator, ctypes.c_ulonglong(*arguments))
            continue
        number, count, *parameters = arguments
        out = np.zeros(count, NUMBERS[number])
        status = function(generator, out.ctypes, ctypes.c_size_t(count), *map(REALS[number], parameters))
        yield [status, *out[-SHOWN:]]


def statement(name, *arguments):
    if name.startswith("Set"):
        return f"curand{name}(generator, {arguments[0]});"
    number, *rest = arguments
    return f"show<{number}>(curand{name}, generator, {', '.join(map(str, rest))});"


def test_generators_give_nvidias_numbers(run_program, nvidias):
    ran = run_program(f"""
        #include <curand.h>
        bool is_for_host;
        template <class Number, class Function, class... Parameters>
        void show(Function function, curandGenerator_t generator, int count, Parameters... parameters) {{
            Number *out = new Number[count](), *on_device;
            cudaMalloc(&on_device, count * sizeof(Number));
            int status = function(generator, is_for_host ? out : on_device, count, parameters...);
            if (!is_for_host && !status)
                cudaMemcpy(out, on_device, count * sizeof(Number), cudaMemcpyDefault);
            printf("%d", status);
            for (int at = count - {SHOWN}; at < count; at++) printf(" %.17g", (double)out[at]);
            printf("\\n");
        }}
        int main() {{
            curandRngType_t types[] = {{{", ".join(f"CURAND_RNG_PSEUDO_{name}" for name in TYPES)}}};
            for (int run = 0; run < 6; run++) {{
                curandGenerator_t generator;
                is_for_host = run >= 3;
                (is_for_host ? curandCreateGeneratorHost : curandCreateGenerator)(&generator, types[run % 3]);
                {" ".join(statement(*call) for call in CALLS)}
                curandDestroyGenerator(generator);
            }}
        }}""")
    assert ran.errors == []
    found = np.loadtxt(ran.stdout.splitlines())
    wanted = np.array([row for type in TYPES.values() for row in nvidias_rows(nvidias, type)] * 2)
    is_exact = np.tile(["Normal" not in name for name, *_ in CALLS if name.startswith("Generate")], 6)
    np.testing.assert_array_equal(found[is_exact], wanted[is_exact])
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-5)


def test_a_kernel_draws_from_a_table_as_the_hosts_generator_does(run_program):
    ran = run_program("""
        #include <curand_kernel.h>
        __global__ void draw(curandDiscreteDistribution_t table, unsigned *out) {
            curandState state;
            curand_init(0, threadIdx.x, 0, &state);
            out[threadIdx.x] = curand_discrete(&state, table);
        }
        int main() {
            unsigned *drawn, generated[64];
            curandDiscreteDistribution_t table;
            curandGenerator_t generator;
            cudaMallocManaged(&drawn, sizeof generated);
            curandCreatePoissonDistribution(12.5, &table);
            draw<<<1, 64>>>(table, drawn);
            curandCreateGeneratorHost(&generator, CURAND_RNG_PSEUDO_DEFAULT);
            curandGeneratePoisson(generator, generated, 64, 12.5);
            cudaDeviceSynchronize();
            printf("%d %d\\n", memcmp(drawn, generated, sizeof generated), curandDestroyDistribution(table));
        }""")
    assert (ran.stdout, ran.errors) == ("0 0\n", [])


@pytest.mark.thorough
def test_kernels_give_nvidias_numbers(run_program):
    path = Path(__file__).with_name("curand") / "random_streams.cu"
    ran = run_program(path.read_text())
    assert (ran.stdout, ran.errors) == (path.with_suffix(".out").read_text(), [])


def test_a_quasi_random_generator_is_refused_by_name(run_program):
    with pytest.raises(CompileError, match="`CURAND_RNG_QUASI_SOBOL32` needs a quasi-random generator"):
        run_program("#include <curand.h>\nint main() { return CURAND_RNG_QUASI_SOBOL32; }")
