"""Each mistake is pinned to its kind, to the text under the caret (between « and »), and to its key words."""

import pytest

from gpu2cpu_magic import CompileError, frontend


def refusal(source):
    with pytest.raises(CompileError) as caught:
        unit = frontend.load(source)
        for name in unit.kernel_names:
            unit.program(name)
    (diagnostic,) = caught.value.diagnostics
    return diagnostic


def kernel(body, before=""):
    return f"{before}\n__global__ void k(int n, float *x, const int *c) {{\n{body}\n}}\n"


POINT = "struct P { int a; };"
MISTAKES = {
    "syntax": [
        (kernel("int i = «0»\nx[i] = 1;"), "expected `;` after"),
        (kernel("x[0] = n +«;»"), "expected an expression before `;`"),
        (kernel("for (int i = 0; i < n«)» {}"), "expected `;`"),
        (kernel("if «n» > 0 return;"), "expected `(`"),
        (kernel("int a[«N»];", "#define N 4;"), "the `;` comes from this macro"),
        ('«R"(never closed»', "this string is never closed"),
        (kernel("«else» return;"), "expected a statement"),
        (kernel("x[0] = sqrtf«(»2;"), "never closed"),
        ("__global__ void k() «{»", "never closed"),
        ("__global__ void k() {} «}»", "closes nothing"),
        (kernel("x[0] = «1f»;"), "write `1.0f`"),
        (kernel('printf(«"oops);»'), "never closed"),
        (kernel("«break»;"), "not inside a loop"),
        (kernel("switch (n) { case 1: «continue»; }"), "not inside a loop"),
        (kernel("«long» float f;"), "is not a type"),
        (kernel("int «=» 3;"), "expected a name"),
        ("struct «P» { int a; }\n__global__ void k() {}", "`;` missing"),
        ("__global__ «k»(int *x) {}", "expected a type"),
        ("const int N = «4»\n__global__ void k() {}", "expected `;` after"),
        ("«_global_» void k(int *x) {}", "two underscores"),
    ],
    "undeclared": [
        (
            kernel(
                "«S<int>» s;",
                "namespace a { template <class> struct S; } template <class T> struct S<T *> {};",
            ),
            "no template that they belong to",
        ),
        (kernel("x[«threadIDx».x] = 1;"), "did you mean `threadIdx`"),
        (kernel("«__synchthreads»();"), "did you mean `__syncthreads`"),
        (kernel("int index = 0; x[«indx»] = 1;"), "did you mean `index`"),
        (kernel("«flaot» y = 1;"), "did you mean `float`"),
        (kernel("«Thing» *p = 0;"), "`Thing` is not declared"),
        (kernel("x = («Thing» *)c;"), "`Thing` is not declared"),
        (kernel("const «Thing» t;"), "`Thing` is not declared"),
        ("__global__ void k(«Thing» *t) {}", "`Thing` is not declared"),
        (kernel("for (int i = 0; i < n; i++) {} x[«i»] = 0;"), "`i` is not declared"),
        (kernel("«late»();") + "__device__ void late() {}", "declared on line 5"),
        (kernel("«f()»;", "__device__ void f();"), "never defined"),
        (kernel("«goto» dnoe; done:;"), "no label `dnoe`"),
        (kernel("«__ir_barrier()»;"), "is not declared"),
    ],
    "type": [
        (kernel("«c[0]» = 1;"), "`const int`, so it cannot be changed"),
        (kernel("«threadIdx.x» = 1;"), "cannot be changed"),
        (kernel("«w[0]» = 1;", "__constant__ float w[2];"), "only the host can change it"),
        (kernel("int a[2], b[2]; «a» = b;"), "as a whole"),
        (kernel("int *p = «x»;"), "cannot convert `float *` to `int *`"),
        (kernel("int *p = «c»;"), "cannot convert `const int *`"),
        (kernel("void *v = x; x = «v»;"), "needs a cast"),
        (kernel("x[«x[0]»] = 1;"), "must be an integer"),
        (kernel("«n»[0] = 1;"), "neither an array nor a pointer"),
        (kernel("n = «x[0] % 2»;"), "fmodf"),
        (kernel("n = «x * 2»;"), "`*` cannot be used on `float *` and `int`"),
        (kernel("P p; n = «p + p»;", POINT), "cannot be used on `P` and `P`"),
        (kernel("P p; p.«b» = 1;", POINT), "has no member `b`"),
        (kernel("P *p = 0; «p.a» = 1;", POINT), "write `->a`"),
        (kernel("P p = {1, «2»};", POINT), "too many initialisers"),
        (kernel("Q «q»;", "struct Q;"), "can only be pointed to"),
        (kernel("R r;", "struct R { R «inner»; };"), "can only be pointed to"),
        (kernel("float2 v = float2«(1, 2)»;"), "make_float2"),
        (kernel("__shared__ float s[«n»];"), "extern __shared__"),
        (kernel("__shared__ float «s»[];"), "needs a size"),
        (kernel("__shared__ int s = «0»;"), "cannot have an initialiser"),
        (kernel("int a[«1 / 0»];"), "divides by zero"),
        (kernel("int a[«-1»];"), "cannot have -1 elements"),
        (kernel("int «n»;"), "already declared"),
        (kernel("x[0] = «limit»;", "int limit = 3;"), "host variable"),
        (kernel("«f()»;", "void f() { std::cout << 1; }"), "host function"),
        (kernel("n = «rand»();"), "only on the host"),
        (kernel("«other()»;", "__global__ void other() {}"), "is a kernel"),
        (kernel("«f(1, 2)»;", "__device__ void f(int) {}"), "takes 1 argument, not 2"),
        (kernel("«f(1u)»;", "__device__ void f(int) {}\n__device__ void f(long) {}"), "ambiguous"),
        (kernel("«atomicMax(x, 1.0f)»;"), "no form of `atomicMax` takes `(float *, float)`"),
        (kernel("n = «__syncthreads()»;"), "cannot convert `void`"),
        (kernel("n = «reinterpret_cast<int>(x[0])»;"), "`reinterpret_cast` cannot convert"),
        (kernel("c = «static_cast<int *>(x)»;"), "`static_cast` cannot convert"),
        (kernel("float2 a, b; «a += b»;"), "no operators for vector types"),
        (kernel("n = AT(«*x»);", "#define AT(i) c[(i)]"), "subscript must be an integer"),
        (kernel("return «1»;"), "cannot return a value"),
        (kernel("E e = «1»;", "enum E { A };"), "cannot convert `int` to `E`"),
        (kernel("switch (n) { case 1: «case» 2 - 1: ; }"), "already has this label"),
        ("__global__ int «k»() { return 1; }", "must return `void`"),
        ("__global__ void k() {}\n__global__ void «k»() {}", "defined twice"),
        ('static_assert(«sizeof(int) == 8», "wide");', "static assertion failed: wide"),
        (kernel("float &r = «1.0f»;"), "cannot refer to a value"),
        (kernel("float &r = «n»;"), "cannot refer to a `int`"),
        (kernel("«f(n, 1.0f)»;", "template <class T> __device__ void f(T, T) {}"), "both `int` and `float`"),
        (kernel("«f()»;", "template <int N> __device__ void f() {}"), "nothing says what the template's `N`"),
        (kernel("«V<3>» v;", "template <class T> struct V { T t; };"), "must be a type, not `3`"),
        (
            kernel("f(x);", "template <class T> __device__ void f(T t) { «t * t»; }"),
            "in `f<float *>`, which is",
        ),
        (kernel("V<void> v;", "template <class T> struct V { T «t»; };"), "in `V<void>`, which is"),
        (kernel("const S s{}; «s.f()»;", "struct S { __device__ void f() {} };"), "is not `const`"),
        (kernel("S «s»;", "struct S { __device__ S(int) {} };"), "takes 1 argument"),
        (kernel("S s = «1»;", "struct S { __device__ explicit S(int) {} };"), "cannot convert `int` to `S`"),
        (kernel("a: «a»:;"), "already has a label"),
        (kernel("goto a; S «s»; a:;", "struct S { __device__ ~S() { __trap(); } };"), "jumps past"),
        (kernel("int (*f)(int) = «sinf»;"), "cannot convert `float (*)(float)` to `int (*)(int)`"),
        (kernel("int (*f)(char) = «sqrt»;"), "cannot convert `overloaded sqrt`"),
        (kernel("void (*f)() = «g»;", "void g() {}"), "`g` is a host function"),
        (kernel("void (*f)() = «[=] { x[0] = 1; }»;"), "to `void (*)()`"),
        (kernel("auto f = sinf; «f(1, 2)»;"), "a `float (*)(float)` takes 1 argument, not 2"),
        (kernel("auto f = sinf; «f + 1»;"), "`+` cannot be used on `float (*)(float)`"),
        (kernel("[] { return «n»; }();"), "a lambda must capture it"),
        (kernel("S «s»;", "struct S { __device__ virtual void f() = 0; };"), "`S` is abstract"),
        (kernel("S a; S b = «a»;", "struct S { S() = default; S(S &&) = default; };"), "is deleted"),
        (kernel("auto «[a, b]» = P{1};", POINT), "has 1 part, and not 2"),
        (kernel("f(1);", "template <class... T> __device__ void f(T... t) { «t»; }"), "must be expanded"),
        (kernel("delete «n»;"), "needs a pointer"),
        (kernel("int a[«f(2)»];", "__device__ int f(int n) { return n; }"), "`f` is not `constexpr`"),
    ],
    "unsupported": [
        (kernel("auto f = «k»;"), "pointers to kernels"),
        (kernel('«asm volatile("exit;" ::: "memory")»;'), "instruction `exit`"),
        (kernel("k<<<1, 1>>>(n, x, c); «cudaDeviceSynchronize()»; *x = 1;"), "device code, which CUDA 12"),
        (kernel("«cooperative_groups::this_cluster»();"), "cooperative groups"),
        (kernel("«__nv_fp4_e2m1» y;"), "4-bit"),
        ("__global__ void k(«curandStateSobol32» *s) {}", "cuRAND"),
        ("texture<float, 2> «image»;" + kernel("x[0] = tex2D(image, 0, 0);"), "CUDA 12 removed"),
        (kernel("n = «std::count»(x, x + 1, 0);"), "standard library"),
        (kernel("B b;", "struct A {}; struct B : «virtual» A {};"), "virtual bases"),
        (kernel("«dynamic_cast»<P *>((P *)0);", POINT), "run-time types"),
        (kernel("«throw» 1;"), "exceptions"),
        (kernel("n = !g.m;", "struct P; struct G { int P::*m; }; __device__ G «g»;"), "set to zero"),
        (kernel("A a;", "struct A { char c; int i [[gnu::«aligned»(16)]]; };"), "`[[aligned]]` attributes"),
        (kernel("«new A»;", "struct alignas(64) A {};"), "aligned to more than 16 bytes"),
        (kernel("auto z = «2.0i»;"), "imaginary literals"),
        (kernel("namespace s = cuda::std; n = «s::visit»(4, 6);"), "standard library"),
        (kernel("using namespace cuda::std; n = «visit»(4, 6);"), "standard library"),
        (kernel('auto s = «L"wide"»;'), "wide strings"),
        (kernel("auto [«a»] = B{1};", "struct B { int bits : 3; };"), "structured bindings of bit-fields"),
        (kernel("«va_list» rest;"), "`va_list`"),
        (kernel("n = ({ if (n) «return»; 1; });"), "jumps out of them"),
        (kernel("for (;;) n = ({ switch (n) { case 1: «continue»; } 1; });"), "jumps out of them"),
        (kernel("switch (n) { «case» 0 ... 3000: ; }"), "`case` ranges"),
    ],
    "character": [
        (kernel("int«\u00a0»i;"), "no-break space"),
        (kernel("printf(«\u201c»hi\u201d);"), "curly quote"),
        (kernel("n = n «\u2013» 1;"), "retype it as `-`"),
        (kernel("n = 1«\uff1b»"), "retype it as `;`"),
        (kernel("n = «@»;"), "`@` cannot appear"),
    ],
    "preprocessor": [
        ('#include «"absent.h"»', "cannot find the header"),
        ("«#error stop here»", "stop here"),
        ("#«inclde» <stdio.h>", "no directive"),
        ("#«define»", "incomplete"),
        ("#if «1 / 0»\n#endif", "divides by zero"),
        ("«#»if 1\nint i;", "unterminated #if"),
        ("#if «1 +»\n#endif", "not an integer constant"),
        ("#define F(a, b) a\nint i = «F(1)»;", "takes 2 arguments, not 1"),
    ],
}


@pytest.mark.parametrize(
    ("kind", "marked", "words"),
    [pytest.param(kind, *case, id=case[1]) for kind, cases in MISTAKES.items() for case in cases],
)
def test_mistake(kind, marked, words):
    diagnostic = refusal(marked.replace("«", "").replace("»", ""))
    assert words in "\n".join((diagnostic.message, *diagnostic.notes)), diagnostic
    assert diagnostic.kind == kind, diagnostic
    assert (diagnostic.span.start, diagnostic.span.end) == (marked.index("«"), marked.index("»") - 1), (
        diagnostic
    )


def test_a_message_in_full():
    assert str(refusal(kernel("\tx[0] = floorff(2);"))) == (
        "<cell>:3:9: error: `floorff` is not declared [undeclared]\n"
        "    3 |     x[0] = floorff(2);\n"
        "      |            ^~~~~~~\n"
        "note: did you mean `floorf`?"
    )


def test_a_mistake_in_a_macro_is_shown_where_it_is_used():
    assert refusal(kernel("x[0] = TWICE(1);", "#define TWICE(a) (two * a)")).span.text == "TWICE(1)"


def test_a_kernel_that_fails_fails_again_and_spares_the_others():
    unit = frontend.load(
        "struct S { int a[oops]; };\n__global__ void bad(S s) {}\n__global__ void good(S *s) {}"
    )
    for _ in range(2):
        with pytest.raises(CompileError, match="`oops` is not declared"):
            unit.program("bad")
    assert unit.program("good").kernel.name == "good"


def test_an_explicit_instantiation_declares_no_variable():
    source = "template <class T> __device__ T v; template __device__ int v<int>; template __device__ int w;"
    assert frontend.load(source).variable_names == []


@pytest.mark.parametrize(
    ("template", "use", "instance"),
    [
        ("__device__ T f(T t) { return t % 2; }", "f(1.f);", "f<float>"),
        ("struct S { __device__ T f(T t) { return t % 2; } };", "S<float>().f(1);", "S<float>::f"),
        ("struct S { static constexpr int v = T(1) % 2; };", "S<float>::v;", "S<float>::v"),
        ("struct S { int a[T(1) % 2]; };", "S<float> s;", "S<float>"),
    ],
)
def test_a_mistake_in_a_template_says_where_that_was_instantiated(template, use, instance):
    diagnostic = refusal(f"template <class T> {template}\n__global__ void k() {{ {use} }}")
    assert (
        diagnostic.line == 1
        and f"in `{instance}`, which is instantiated at <cell>:2:" in diagnostic.notes[-1]
    )


def test_a_function_that_is_only_named_gets_a_warning():
    (unit := frontend.load(kernel("__syncthreads;"))).program("k")
    assert [warning.message for warning in unit.warnings] == [
        "this does not call `__syncthreads`; write `__syncthreads(...)`"
    ]
