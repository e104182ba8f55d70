"""What an extended lambda takes from its function, and what is said when it goes wrong."""

import pytest

from gpu2cpu_magic import CompileError, frontend

EACH = "template <class F> __global__ void each(F f) { f(threadIdx.x); }\n"


def closure_in(body, before=""):
    (closure,) = frontend.load(f"{before}\nvoid host(int n, float (*rows)[4]) {{ {body} }}").closures
    return closure


@pytest.mark.parametrize(
    ("declarations", "captures"),
    [
        ("std::map<int, int> a, *b = f<1, c, 2>(), c{1, 2};", "a b c"),
        ("{ int a; } for (int b = 0; b < n; b++) g(b); if (int c = g(1)) g(c); else g(2);", ""),
        ("for (int a;;)\n#pragma unroll\nfor (int b;;) {}", ""),
        ("for (auto &[a, b] : all) if (auto *c = a)", "a b c"),
        ("if (n * a && b) g(c); int list[] = {G * a, b}; n * c;", ""),
        ("switch (n) case 1: g(0); again: unsigned long a = n < 2, b = n > 3;", "a b"),
        ("auto other = [c = 1](int a) { int b; }; decltype(n) c(2);", "c"),
        ("const int a = n, b = g(1), c = unknown;", "a b c"),
    ],
)
def test_the_locals_in_sight_are_captured(declarations, captures):
    closure = closure_in(declarations + " run([=] __device__ () { return a + b + c; });")
    assert closure.captures == captures.split()


def test_a_lambdas_own_names_and_members_are_not_captured():
    body = "int a, b, c, x; run([=] __device__ (int a) { for (int b : rows[a]) g(b, p.x, n); float c; });"
    assert closure_in(body).captures == ["rows", "n"]


def test_constants_stay_constants():
    body = (
        "const int a = 2 * G, b = a + sizeof(n), c = twice(H); run([] __device__ () { int x[a + b + c]; });"
    )
    closure = closure_in(body, "const int G = 1; enum { H }; constexpr int twice(int x) { return 2 * x; }")
    assert (closure.constants, closure.captures) == (["a", "b", "c"], [])


def test_a_lambda_in_device_code_is_ordinary():
    assert not frontend.load("__global__ void k() { int a; [&] __device__ () { a++; }(); }").closures


@pytest.mark.parametrize(
    ("body", "line", "message"),
    [
        ("int k;\neach<<<1, 1>>>([&] __device__ (int) { k++; });", 3, "cannot capture `k` by reference"),
        ("int k;\neach<<<1, 1>>>([&k] __host__ __device__ (int) { k++; });", 3, "`k` by reference"),
        ("each<<<1, 1>>>([] __device__ (int) {\nmissing(); });", 3, "missing"),
        ("each<<<1, 1>>>([](int) {});", 1, "a lambda that only the host can run"),
        (
            "struct S { int n; } s{}; each<<<1, 1>>>([=] __device__ (int) { s.n; });",
            1,
            "inside a host function",
        ),
        ("auto f = [] __device__ (int) {};\nf(1);", 3, "which host code cannot call"),
        ("[](auto... a) {\neach<<<1, 1>>>([=] __device__ (int) { g(a...); }); }(1);", 3, "parameter packs"),
    ],
)
def test_a_mistake_is_found_at_the_users_line(build, body, line, message):
    with pytest.raises(CompileError, match=message) as caught:
        build(f"{EACH}int main() {{ {body} }}")
    assert caught.value.diagnostics[0].line == line


def test_a_guard_points_into_the_lambda(run_program):
    ran = run_program(f"""{EACH}int main() {{
        int *x;
        cudaMalloc(&x, 16);
        each<<<1, 5>>>([=] __device__ (int i) {{
            x[i] = i;
        }});
        cudaFree(x);
    }}""")
    assert (ran.error.kind, ran.error.line, ran.error.span.text) == ("out-of-bounds", 6, "x[i]")


def test_a_headers_lambda_serves_two_linked_files(command):
    header = f"""{EACH}__device__ int twice(int);
    inline void say(int n) {{ each<<<1, 1>>>([=] __device__ (int) {{ printf("%d\\n", twice(n)); }}); }}"""
    files = {
        "say.h": header,
        "a.cu": '#include "say.h"\nvoid b();\nint main() { say(1), b(), cudaDeviceSynchronize(); }',
        "b.cu": '#include "say.h"\n__device__ int twice(int n) { return 2 * n; }\nvoid b() { say(2); }',
    }
    ran = command("nvcc", "--extended-lambda", "-std=c++14", "-run", "a.cu", "b.cu", files=files)
    assert (ran.stdout, ran.stderr) == ("2\n4\n", "")


def test_a_reference_to_the_hosts_memory_is_guarded(run_program):
    ran = run_program("__global__ void k(int &n) { n++; }\nint main() { int n = 0; k<<<1, 1>>>(n); }")
    assert (ran.error.kind, ran.error.line) == ("host-pointer", 1)


def test_a_local_or_a_member_hides_a_global(run_program):
    ran = run_program(f"""{EACH}__device__ int a = 100, b = 200, c = 300, d = 4;
    struct Base {{ int a = 1; }};
    using Alias = Base;
    struct Derived : Alias {{
        void say() {{
            int (b) = 2;
            union {{ int c; float unused; }};
            c = 3;
            each<<<1, 1>>>([=, *this] __device__ (int) {{ printf("%d %d %d %d\\n", a, b, c, d); }});
        }}
    }};
    int main() {{ Derived().say(), cudaDeviceSynchronize(); }}""")
    assert ran.stdout == "1 2 3 4\n"


def test_a_hidden_global_that_was_not_noticed_fails_the_build(run_program):
    with pytest.raises(CompileError) as caught:
        run_program(f"""{EACH}__device__ int a = 100;
        struct Base {{ int a = 1; }};
        Base made();
        struct Derived : decltype(made()) {{
            void say() {{ each<<<1, 1>>>([*this] __device__ (int) {{ printf("%d", a); }}); }}
        }};
        int main() {{ Derived().say(); }}""")
    assert caught.value.diagnostics[0].line == 6


def test_host_code_can_ask_which_kind_a_lambda_is(run_program):
    ran = run_program("""template <class F> void say(F) {
        printf("%d", __nv_is_extended_device_lambda_closure_type(F));
        printf("%d\\n", __nv_is_extended_host_device_lambda_closure_type(F));
    }
    int main() { say([] {}), say([] __device__ () {}), say([] __host__ __device__ () {}); }""")
    assert ran.stdout == "00\n10\n01\n"
