"""A template that we cannot read is refused if C++ might choose it, and passed over only if C++ would not."""

import pytest
import support

from gpu2cpu_magic import CompileError

CLASS = "template <class T, class = void> struct S { static constexpr int v = 0; };\n"
FUNCTION = "template <class T> __device__ int f(T) { return 0; }\n"
ENDLESS = "template <class T> struct Endless { using type = typename Endless<T *>::type; };\n"


def specialised(header, arguments, before=""):
    return (
        f"{before}{CLASS}template <{header}> struct S<{arguments}> {{ static constexpr int v = 1; }};",
        "S<int>::v",
    )


def overloaded(declaration):
    return f"{FUNCTION}{declaration} {{ return 1; }}", "f((int *)0)"


def printed(declarations, expression):
    return support.interpret(f'{declarations}\n__global__ void k() {{ printf("%d", {expression}); }}').output


@pytest.mark.parametrize(
    ("kind", "case"),
    [
        ("unsupported", specialised("class T", "T, std::enable_if_t<std::is_literal_type<T>::value>")),
        ("unsupported", specialised("class T", "T, std::enable_if_t<!std::is_same_v<T, std::string>>")),
        ("unsupported", specialised("", "std::is_literal_type<int>::type")),
        ("undeclared", specialised("class T", "T, std::enable_if_t<sizeof(T) < FROM_A_HEADER>")),
        ("limit", specialised("class T", "T, std::void_t<typename Endless<T>::type>", ENDLESS)),
        (
            "type",
            specialised(
                "class T",
                "T, std::enable_if_t<Checked<T>::v>",
                "template <class T> struct Checked { static constexpr bool v = T().missing; };",
            ),
        ),
        (
            "unsupported",
            overloaded(
                "template <class T> __device__ std::enable_if_t<std::is_literal_type_v<T>, int> f(T *)"
            ),
        ),
        (
            "unsupported",
            specialised("class T", "T, std::void_t<decltype(typeid(P))>", "struct P { int x; };"),
        ),
    ],
)
def test_one_that_might_be_chosen_is_refused(kind, case):
    with pytest.raises(CompileError) as caught:
        printed(*case)
    assert (caught.type, caught.value.diagnostics[0].kind) == (CompileError, kind)


@pytest.mark.parametrize(
    "case",
    [
        specialised("class T", "T *, std::enable_if_t<std::is_literal_type<T>::value>"),
        specialised("class T", "std::vector<T>"),
        specialised("class T", "const thrust::optional<T>"),
        specialised("class... All", "std::tuple<All...>"),
        specialised("class... All", "List<All...>", "template <class...> struct List;"),
        specialised("class R, class... All", "R(All...)"),
        specialised("", "std::string"),
        specialised("", "FILE *"),
        specialised("", "cublasHandle_t"),
        specialised("", "unsigned __int128"),
        specialised("", "Complex", "typedef std::complex<float> Complex;"),
        overloaded("template <class T> __device__ int f(const thrust::optional<T> &)"),
        overloaded("template <class T, class... Rest> __device__ int f(T, T, Rest...)"),
        overloaded("template <> __device__ int f(std::complex<float>)"),
        overloaded("__device__ int f(std::complex<float>)"),
    ],
)
def test_one_that_cannot_be_chosen_is_passed_over(case):
    assert printed(*case) == "0"


def test_two_specialisations_that_match_equally_well_are_an_error():
    declarations = """
        template <class A, class B> struct S {};
        template <class A, class B> struct S<A *, B> { static constexpr int v = 1; };
        template <class A, class B> struct S<A, B *> { static constexpr int v = 2; };"""
    with pytest.raises(CompileError, match="several specialisations"):
        printed(declarations, "S<int *, int *>::v")
