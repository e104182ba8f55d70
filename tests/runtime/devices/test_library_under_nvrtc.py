"""All that our device library offers also compiles under NVRTC, with no `#include`.

The code that is compiled is written from the library's own headers, so a new function is tested at once.
"""

import re
from itertools import product

import pytest

from gpu2cpu_magic import CompileError, frontend
from gpu2cpu_magic.frontend import library
from gpu2cpu_magic.frontend.semantics import c_types
from gpu2cpu_magic.frontend.semantics.declarations import signatures
from gpu2cpu_magic.runtime.devices import nvrtc
from gpu2cpu_magic.runtime.devices.prelude import prelude
from gpu2cpu_magic.runtime.devices.signatures import describing

pytestmark = pytest.mark.usefixtures("needs_nvrtc")

NEWEST_NEEDED = 90  # atomicAdd on float4 came with it.
OUR_OWN = ("wide.cuh", "ptx.cuh", "tiles.cuh")
NEED_LINKING = ("device_runtime.cuh",)  # With NVIDIA's device runtime, which only nvcc does.
PUBLIC_HEADERS = [header for header in library.headers() if header not in OUR_OWN + NEED_LINKING]
NUMBERS = ("int", "float", "double")


def compile_for_the_card(text, architecture=NEWEST_NEEDED):
    code = frontend.load(text).device_text
    return nvrtc.compile_text(code, code.kernels, architecture)


@pytest.fixture
def refused(monkeypatch):
    """Gives those of some lines that NVRTC refuses, each with its reason."""
    monkeypatch.setattr(nvrtc, "MOST_MESSAGES", None)

    def refused(lines):
        try:
            compile_for_the_card("\n".join(lines))
        except CompileError as error:
            # NVRTC gives up at its hundredth error, and then has not read every line.
            assert len(error.diagnostics) < 100 and all(found.span for found in error.diagnostics), error
            return {lines[found.line - 1]: found.message for found in error.diagnostics}
        return {}

    return refused


def routines_in(header):
    scope = frontend.load("")._scope.library
    functions = [found for found in library.outline(header).declarations if found.is_function]
    return [
        signatures.routine_of(function, function.values[0].value, scope)
        for function in functions
        if not function.templates
    ]


def calling(name, types):
    """A function, of a name of its own, that passes its parameters on."""
    parameters = ", ".join(f"{type} a{at}" for at, type in enumerate(types))
    arguments = ", ".join(f"a{at}" for at in range(len(types)))
    word = c_types.as_word(name.replace("[]", " array"))
    return f"__device__ void use_{word}({parameters}) {{ {name}({arguments}); }}"


def call_of(routine):
    types = list(map(str, routine.parameters))
    if routine.name.startswith(("__mbarrier_", "__pipeline_arrive")):  # Under NVRTC, it is a `long long`.
        types = [type.replace("unsigned long", "__mbarrier_t") for type in types]
    return calling(routine.name, types)


def reserved_names_that_the_library_calls():
    called = set()
    for header in library.headers():
        for declaration in library.outline(header).declarations:
            own_name = declaration.values[0].value if declaration.is_function else None
            inside = declaration.body if declaration.is_function else declaration.tokens
            called.update(token.value for token in inside if token.value != own_name)
    return {name for name in called if name.startswith("__")}


@pytest.mark.parametrize("header", PUBLIC_HEADERS)
def test_every_function_can_be_called(header, refused):
    calls = {call_of(routine): routine.name for routine in routines_in(header)}
    failures = refused(list(calls))
    # The library's own helpers are those of its reserved names that it calls, and CUDA has no form of.
    known = {name for call, name in calls.items() if call not in failures}
    helpers = reserved_names_that_the_library_calls() - known
    assert {call: why for call, why in failures.items() if calls[call] not in helpers} == {}


def test_every_template_can_be_called_with_each_16_bit_type(refused):
    """Outside its namespaces, the library has templates only for those."""
    declarations = [found for header in PUBLIC_HEADERS for found in library.outline(header).declarations]
    calls = []
    for template in (found for found in declarations if found.is_function and found.templates):
        words = " ".join(token.value for token in template.tokens)
        if "__tex" in words or "Object_t" in words:  # The next test has those.
            continue
        if "__nv_atomic" in words:  # These are for integers, and take only literal orders.
            continue
        if "Bits" in words or "_async" in words:  # A helper of the library's own.
            continue
        parameters = re.sub(r"typename T :: \w+", "T", words[words.index("(") + 1 : -1]).split(",")
        types = [parameter.partition("=")[0].strip().rpartition(" ")[0] for parameter in parameters]
        for real in "half", "half2", "nv_bfloat16", "nv_bfloat162":
            calls.append(calling(template.values[0].value, [re.sub(r"\bT\b", real, type) for type in types]))
    assert len(calls) > 40 and refused(calls) == {}


def test_every_texture_function_can_be_called(refused):
    calls = []
    for template in library.outline("textures.cuh").declarations:
        words = " ".join(token.value for token in template.tokens)
        if template.templates and template.body and "__tex" not in words and "Rest" not in words:
            parameters = words[words.index("(") + 1 : -1].replace("T ", "float4 ").split(",")
            types = [parameter.partition("=")[0].strip().rpartition(" ")[0] for parameter in parameters]
            calls.append(calling(f"{template.values[0].value}<float4>", types))
    assert len(calls) > 40 and refused(calls) == {}


def test_a_function_that_cuda_lacks_would_be_noticed(refused):
    calls = [calling("sqrtf", ["float"]), calling("__lane", []), calling("atomicAnd", ["float *", "float"])]
    assert list(refused(calls)) == calls[1:]


def test_every_type_and_constant_is_there(refused):
    declarations = [found for header in library.headers() for found in library.outline(header).declarations]
    types = sorted({token.value for found in declarations for token in found.types if token.value[0] != "_"})
    macros = (library.FOLDER / "macros.h").read_text()
    constants = sorted(set(re.findall(r"^#define ([A-Z]\w+) ", macros, re.MULTILINE)))
    assert "uint_fast8_t" in types and "M_PI" in constants
    lines = [f"__device__ int size_of_{name} = sizeof({name});" for name in constants]
    lines += [f"__device__ {name} *pointer_to_{name};" for name in types]
    assert refused(lines) == {}
    # NVIDIA's headers bring some of these types, so they are also tried without those.
    assert refused([line for line in lines if not library.SPECIAL_TYPE.search(line)]) == {}


def test_every_other_name_for_a_function_is_there(refused):
    macros = (library.FOLDER / "macros.h").read_text().partition("Other names for the library")[2]
    aliases = dict(re.findall(r"^#define (__[a-z]\w*[a-z]) ([_a-z]\w+)$", macros, re.MULTILINE))
    lines = [f"namespace aliases {{ using ::{name}; }}" for name in aliases]
    assert "__isnanf" in aliases and refused(lines) == {}


# NVRTC has only part of these two, which are tested below.
@pytest.mark.parametrize("namespace", sorted(library.NAMESPACES.keys() - {"cub", "thrust"}))
def test_every_name_in_a_namespace_is_there(namespace, refused):
    headers = library.NAMESPACES[namespace]
    declarations = [found for header in headers for found in library.outline(header).declarations]
    namespace = "nvcuda::wmma" if namespace == "nvcuda" else namespace
    public = [found for found in declarations if "::".join(found.namespace) == namespace]
    names = sorted({token.value for found in public for token in found.types + found.values})
    uses = [
        f"__device__ void use_{name}() {{ using {namespace}::{name}; }}"
        for name in names
        if re.fullmatch(r"[^_]\w*", name)
    ]
    assert uses and refused(uses) == {}


def calls_with_mixed_numbers():
    """Each function of doubles, called with every choice of int, float and double in their places."""
    for header in "maths.cuh", "special_maths.cuh", "integer.cuh":
        for routine in routines_in(header):
            if c_types.DOUBLE in routine.parameters and routine.name[0] != "_":
                choices = [NUMBERS if type == c_types.DOUBLE else [str(type)] for type in routine.parameters]
                for types in product(*choices):
                    yield f"{routine.name}({', '.join(f'({type})0' for type in types)})"


def test_maths_takes_the_mixed_numbers_that_it_does_on_the_cpu(refused):
    calls = sorted({*calls_with_mixed_numbers(), "min(1, 1ul)", "max(1u, 1ll)", "pow(2u, 1ul)"})
    # C++'s own min and max take one type. Every other name is in `std` too.
    calls += [f"std::{call}" for call in calls if not call.startswith(("min", "max"))]
    frontend.load(f"__global__ void k() {{ {'; '.join(calls)}; }}").program("k")
    lines = [f"__device__ void use{at}() {{ {call}; }}" for at, call in enumerate(calls)]
    assert len(lines) > 1000 and refused(lines) == {}


def test_mixed_numbers_give_the_types_that_they_do_on_the_cpu():
    results = {
        "pow(1.0f, 2.0)": "double",
        "sqrt(2)": "double",
        "sqrt(2.0f)": "float",
        "ldexp(1.0f, 2l)": "float",
        "abs((short)1)": "int",
        "min(-1, 1ul)": "unsigned long",
        "max(1, 1.0)": "double",
    }
    checks = [
        f'static_assert(std::is_same_v<decltype({call}), {type}>, "");' for call, type in results.items()
    ]
    source = "\n".join(["__global__ void k() {", *checks, "}"])
    frontend.load(source).program("k")
    assert "k" in compile_for_the_card(source).symbols


WITHOUT_INCLUDES = {
    "libcu++": """namespace cg = cooperative_groups;
        __global__ void k(int *x, std::span<int> items) {
            __shared__ int s[64];
            __shared__ cuda::barrier<cuda::thread_scope_block> bar;
            auto block = cg::this_thread_block();
            auto pipe = cuda::make_pipeline();
            if (threadIdx.x == 0) init(&bar, 64);
            cuda::memcpy_async(s, x, cuda::aligned_size_t<4>(4), pipe);
            cg::memcpy_async(block, s, x, sizeof s);
            cg::wait(block);
            bar.arrive_and_wait();
            cuda::atomic_ref<int, cuda::thread_scope_device> total(*x);
            cg::reduce_update_async(cg::tiled_partition<64>(block), total, s[0], cg::plus<int>());
            nvstd::function<int(int)> next = [](int seconds) { return cuda::round_up(seconds, 4); };
            x[1] = next(std::gcd(items[0], 6)) + std::chrono::seconds(1).count();
        }""",
    "std": """using std::swap;
        struct Pair { int a, b; __device__ bool operator<(Pair other) const { return a < other.a; } };
        __global__ void k(float *x, Pair *p, std::uint8_t *bytes, int (*rows)[2][3]) {
            std::swap(x[0], x[1]);
            swap(p[0], p[1]);
            swap(rows[0], rows[1]);
            p[2] = std::max(std::move(p[0]), std::forward<Pair>(p[1]));
            x[2] = std::clamp(x[2], 0.0f, 1.0f) + pow(x[3], 2.0) + std::min<int>(x[4], bytes[0]);
        }""",
    "std opened": """using namespace std;
        __global__ void k(float *x, short *s, int n) {
            static_assert(is_same_v<remove_const_t<const int>, int>, "");
            swap(x[0], x[1]);
            x[2] = clamp(x[2], 0.0f, numeric_limits<float>::max()) + max(s[0], s[1]) + min(n, s[0]);
            x[3] = sqrt(n) + pow(x[3], 2.0) + fmin(x[0], 1.0) + abs(n) + move(x[4]) + isnan(x[0]);
        }""",
    "half": """__global__ void k(half *h, half2 *pair, nv_bfloat16 *b) {
            h[0] = -h[1] * h[2] + half(1.5f);
            h[1] /= h[0] < h[2] ? half(1) : half(2.0);
            *pair += -*pair * half2(h[0], pair->y);
            b[0] = b[1] + nv_bfloat16(float(h[0]));
        }""",
    "own names": """const int half = 4;
        typedef unsigned long long uint64_t;
        template <class T> __device__ T curand(T x) { return x; }
        template <class T> __device__ T rsqrt(T x) { return x; }
        __device__ float3 fmin(float3 a, float3 b) { return a; }
        __global__ void k(uint64_t *x, float3 *v) { *x = curand(half) + rsqrt(2) + fmin(1, v->x); }""",
    "cuRAND": """__global__ void k(curandState *states, float *x, uint64_t seed) {
            curand_init(seed, 0, 0, states);
            *x = curand_normal(states);
        }""",
    "groups": """namespace cg = cooperative_groups;
        template <class Group> __device__ int of_lanes(Group group, int x) {
            group.sync();
            x += group.shfl(x, 0) + group.shfl_up(x, 1) + group.shfl_down(x, 1) + group.match_any(x);
            x += group.any(x) + group.all(x) + group.ballot(x) + group.size() + group.thread_rank();
            x += cg::inclusive_scan(group, x) + cg::exclusive_scan(group, x, cg::plus<int>());
            return cg::reduce(group, x, cg::greater<int>());
        }
        __global__ void k(int *x) {
            cg::thread_block block = cg::this_thread_block();
            cg::thread_block_tile<16> tile = cg::tiled_partition<16>(block);
            cg::thread_group any = cg::tiled_partition(block, 8);
            cg::grid_group grid = cg::this_grid();
            *x = of_lanes(tile, *x) + of_lanes(cg::coalesced_threads(), *x) + tile.shfl_xor(*x, 1);
            *x += cg::labeled_partition(tile, *x).size() + cg::binary_partition(tile, *x > 0).size();
            *x += tile.meta_group_rank() + tile.meta_group_size() + any.size() + grid.block_rank();
            *x += block.group_index().x + block.thread_index().x + block.dim_threads().x + grid.num_blocks();
            cg::sync(grid);
        }""",
}


def test_the_traits_that_our_library_lacks_are_there_too(refused):
    uses = [
        "std::is_empty_v<int>",
        "sizeof(std::common_type_t<int, float>)",
        "std::rank_v<int[2]>",
    ]
    assert refused([f"__device__ int v{at} = {use};" for at, use in enumerate(uses)]) == {}


def test_plain_code_needs_none_of_nvidias_headers():
    source = """// No half or curand here.
        __global__ void k(uint64_t *x, int n) { int half = n / 2; *x = std::max(half, 1) + sqrt(n); }"""
    assert "#include" not in prelude(frontend.load(source).device_text)


def test_kernels_and_variables_may_have_names_that_std_has():
    code = frontend.load("""using namespace std;
        __device__ int clamp;
        namespace { __device__ int hidden; __global__ void unnamed() { hidden = 1; } }
        __global__ void swap(float *x) { *x = ::clamp; }
        __global__ void forward(float *x) {}""").device_text
    names = (*code.kernels, *map(describing, code.kernels), *(f"&{name}" for name in code.variables))
    assert len(nvrtc.compile_text(code, names, 75).symbols) == 8


@pytest.mark.parametrize("title", WITHOUT_INCLUDES)
def test_a_kernel_that_the_cpu_reads_compiles_for_colabs_card(title):
    frontend.load(WITHOUT_INCLUDES[title]).program("k")
    output = compile_for_the_card(WITHOUT_INCLUDES[title], 75)
    assert output.symbols["k"] in output.cubin and "st.global" in output.ptx


def test_cub_and_thrusts_small_types():
    assert compile_for_the_card("""#include <cub/cub.cuh>
        #include <thrust/device_vector.h>
        __global__ void k(float *x) {
            float items[2];
            cub::LoadDirectStriped<64>(cub::LaneId(), x, items);
            thrust::pair<int, float> both = thrust::make_pair(1, thrust::complex<float>(*x).real());
            *x = cub::BlockReduce<float, 64>().Reduce(thrust::get<1>(both), thrust::maximum<float>());
        }""")
