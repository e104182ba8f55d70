"""Host code that uses a device variable directly is warned of, and code that only names one is not."""

import pytest

from gpu2cpu_magic.programs.build.host_text import HostText
from gpu2cpu_magic.programs.build.host_uses import direct_uses

DECLARATIONS = """
struct Pair { int x, y; };
__device__ int gain = 2, total;
static __constant__ float table[4][2] = {{1, 2}};
__device__ float *buffer;
__device__ Pair pair;
__device__ __managed__ int both;
__constant__ const int limit = 4;
namespace tuning { __constant__ int step; }
void by_value(int n);
template <class T> void upload(T &symbol);
"""


def warnings_in(code):
    text = HostText(f'# 1 "main.cu"\n{DECLARATIONS}{code}', lambda file: False)
    return [warning.message for warning in direct_uses(text, lambda word: None)]


@pytest.mark.parametrize(
    ("statement", "verb", "name"),
    [
        ("gain = 3;", "writes", "gain"),
        ("if (ready) ++total;", "writes", "total"),
        ("for (int i = 0; i < 4; i++) table[i][0] *= 2;", "writes", "table"),
        ("pair.x = 1;", "writes", "pair"),
        ("tuning::step = 1;", "writes", "step"),
        ("int gain = 1; ::total = gain;", "writes", "total"),
        ("{ int gain; } gain = 1;", "writes", "gain"),
        ("std::cin >> gain;", "writes", "gain"),
        ("memcpy(table, host, sizeof table);", "writes", "table"),
        ("cudaMalloc((void **)&buffer, 16);", "writes", "buffer"),
        ('printf("%d", total);', "reads", "total"),
        ("std::cout << total << std::endl;", "reads", "total"),
        ("int copy = total;", "reads", "total"),
        ("float sum = scale * table[1][0];", "reads", "table"),
        ("if (n > gain) return;", "reads", "gain"),
        ("while (total) {}", "reads", "total"),
        ("return total;", "reads", "total"),
        ("by_value(gain);", "reads", "gain"),
        ("kernel<<<1, 1>>>(buffer);", "reads", "buffer"),
        ("cudaMemcpy(host, buffer, 4, cudaMemcpyDeviceToHost);", "reads", "buffer"),
    ],
)
def test_a_direct_use_is_found(statement, verb, name):
    (message,) = warnings_in(f"int main() {{ {statement} }}")
    assert message.startswith(f"host code {verb} the __") and f"`{name}`" in message


@pytest.mark.parametrize(
    "statement",
    [
        "both = limit;",
        "CHECK(cudaMemcpyToSymbol(gain, &host, sizeof(gain)));",
        "cudaMemcpyFromSymbolAsync(&host, (table), sizeof table[0][0], 0, kind, stream);",
        "cudaGetSymbolAddress(&pointer, pair);",
        "decltype(gain) n = sizeof *buffer + sizeof(table) / sizeof(table[0][0]);",
        "upload(gain); upload((pair)); upload<int>(total); helper.upload(gain);",
        "const void *symbols[] = {&gain, table, (const void *)&total, &table[1][0], *table};",
        "auto &symbol = gain; (void)total;",
        "auto symbol = [](auto &) {}; symbol(ready ? gain : total);",
        "int gain = 1; gain++;",
        "int first = 0, total = 0; total += first;",
        "float *table; table[0][0] = 1;",
        "float (*table)[2] = rows; table[0][0] = 1;",
        "std::vector<std::array<float, 2>> table(4); table[0][0] = 1;",
        "std::function<int(int)> total; total = nullptr;",
        "for (int gain = 0; gain < 3; gain++) by_value(gain);",
        "for (auto &gain : gains) { gain = 1; }",
        "auto [gain, total] = both_of(); by_value(gain + total);",
        "auto twice = [](int gain) { return 2 * gain; };",
        "auto read = [=] __device__ (int i) { return gain + i; };",
        "enum { gain, total }; by_value(gain + total);",
        "settings.gain = other->total + Settings::gain;",
        "std::pair<int, int> other; by_value(std::gain);",
        "for (int total = 0; total < 3; total++) if (ready) by_value(0); else by_value(total);",
        "goto total; total: return 0;",
    ],
)
def test_other_statements_are_silent(statement):
    assert warnings_in(f"int main() {{ {statement} }}") == []


@pytest.mark.parametrize(
    "code",
    [
        "__global__ void k() { total = gain; }",
        "__host__ __device__ int either() { return gain; }",
        "__device__ __host__ int either() { return gain; }",
        "struct Scaler { __device__ Scaler() : n(gain) {} __device__ int operator()() { return gain; } };",
        "__device__ int *alias = &gain; __device__ int (*pointer)(int) = nullptr;",
        "void scale(int n, const int gain) { by_value(gain); }",
        "void scale(Pair *pair) { pair->x = 1; }",
        "struct Own { void set() { gain = 1; } int gain; };",
        "struct Own { int total; void set(); }; void Own::set() { total = 1; }",
        "namespace host { int step; void set() { step = 1; } }",
        "int &symbol() { return gain; }",
    ],
)
def test_other_functions_are_silent(code):
    assert warnings_in(code) == []


def test_a_program_is_warned_and_still_runs(run_program):
    ran = run_program("""__device__ int gain;
        __device__ int total;
        __global__ void go() { total = 7 * gain; }
        int main() {
            gain = 3;
            go<<<1, 1>>>();
            cudaDeviceSynchronize();
            printf("%d\\n", total);
        }""")
    assert (ran.status, ran.stdout) == (0, "0\n")
    assert [(warning.kind, warning.line) for warning in ran.warnings] == [
        ("device-pointer", 5),
        ("device-pointer", 8),
    ]


@pytest.mark.parametrize(
    "statement", ["set<<<1, 1>>>(table)", "cudaMemcpy(table, host, 8, cudaMemcpyHostToDevice)"]
)
def test_the_runtime_reports_a_variables_address(run_program, statement):
    ran = run_program(f"""__device__ int table[2];
        __global__ void set(int *x) {{ *x = 1; }}
        int main() {{ int host[2] = {{}}; {statement}; cudaDeviceSynchronize(); }}""")
    assert ran.error.kind == "host-pointer"


def test_a_device_array_as_a_launchs_argument_gets_its_own_cure(run_program):
    ran = run_program("""__device__ int table[4];
        __global__ void set(int *to) { to[0] = 1; }
        int main() { set<<<1, 1>>>(table + 1); cudaDeviceSynchronize(); }""")
    assert ran.error.kind == "host-pointer"
    assert "`table`" in ran.error.notes[0]
    assert "cudaGetSymbolAddress" in ran.error.notes[0]
