"""The C++ that programs share. Each program gets only the parts that it uses."""

HEADERS = """\
#include <initializer_list>
#include <type_traits>
#include <utility>
"""

PROBE = r"""
#define PROBE(name, ...) \
    template <class V> __device__ static auto name(V& v, int) -> decltype(static_cast<void>(__VA_ARGS__)) { \
        printf(#name ":"); static_cast<void>(__VA_ARGS__); printf("\n"); } \
    template <class V> __device__ static void name(V&, long) { printf(#name ": ill-formed\n"); }
// As<V, T> is T, but depends on V.
template <class V, class T> struct Dependent { using type = T; };
template <class V, class T> using As = typename Dependent<V, T>::type;
"""

SHOW = r"""
template <class T> struct IsList : std::false_type {};
template <class T> struct IsList<std::initializer_list<T>> : std::true_type {};
template <class T> __device__ void show(const T& x) {
    if constexpr (IsList<T>::value) { printf(" {"); for (const auto& item : x) show(item); printf(" }"); }
    else if constexpr (std::is_class<T>::value) printf(" tag %d", x.tag);
    else if constexpr (std::is_array<T>::value) show(x[0]);
    else if constexpr (std::is_floating_point<T>::value) printf(" %.3f", static_cast<double>(x));
    else if constexpr (std::is_same<T, decltype(nullptr)>::value) printf(" nullptr");
    else if constexpr (!std::is_pointer<T>::value) printf(" %lld", static_cast<long long>(x));
    else if constexpr (std::is_void<std::remove_pointer_t<T>>::value) printf(" void* %d", !!x);
    else if (x) show(*x);
    else printf(" null");
}
"""

SHOW_TYPE = r"""
template <class T> struct Name;
template <class T> __device__ void show_type() { Name<T>::print(); }
#define NAME(T) template <> struct Name<T> { __device__ static void print() { printf(" " #T); } };
NAME(void) NAME(bool) NAME(char) NAME(short) NAME(int) NAME(unsigned) NAME(long) NAME(unsigned long)
NAME(float) NAME(double)
#define SUFFIX(pattern, text) template <class T> struct Name<pattern> { \
    __device__ static void print() { show_type<T>(); printf(text); } };
SUFFIX(const T, " const") SUFFIX(T*, "*") SUFFIX(T&, "&") SUFFIX(T&&, "&&")
template <class T, unsigned long N> struct Name<T[N]> {
    __device__ static void print() { show_type<T>(); printf("[%d]", int(N)); } };
template <class T, unsigned long N> struct Name<const T[N]> {
    __device__ static void print() { show_type<const T>(); printf("[%d]", int(N)); } };
"""

PARTS = {"PROBE(": PROBE, "show(": SHOW, "show_type<": SHOW_TYPE}


def needed_by(body: str) -> str:
    return HEADERS + "".join(part for use, part in PARTS.items() if use in body)
