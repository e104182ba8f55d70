// The type traits, numeric_limits and integer sequences.
#include <limits>
#include <type_traits>
#include <utility>

enum class Small : unsigned char { ONE };
struct Empty {};
struct Last final { int x; };
struct Shape { __device__ virtual int sides() const = 0; __device__ virtual ~Shape() {} };
struct Owner {
    __device__ explicit Owner(int) {}
    __device__ Owner(Owner &&) noexcept {}
    __device__ ~Owner() {}
};
struct Immortal { ~Immortal() = delete; };
struct Halve { __device__ float operator()(int x) const noexcept { return x / 2.0f; } };
struct Metres {};
namespace std { template <> struct common_type<Metres, int> { using type = long; }; }

template <class A, class B> constexpr bool same = std::is_same_v<A, B>;
template <class T, class = void> constexpr bool has_type = false;
template <class T> constexpr bool has_type<T, std::void_t<typename T::type, T *, T &>> = true;
template <class T> struct Broken { static constexpr bool value = T::missing; };
template <size_t... I> __device__ size_t digits(std::index_sequence<I...>) {
    size_t number = 0;
    ((number = 10 * number + I + 1), ...);
    return number;
}

__global__ void test() {
    using namespace std;
    CHECK(is_fundamental_v<void> && is_compound_v<int *> && is_object_v<int[2]> && !is_object_v<int &> && !is_object_v<void>);
    CHECK(is_function_v<int(int)> && !is_function_v<int (&)(int)> && !is_function_v<void> && !is_member_pointer_v<int *>);
    CHECK(is_empty_v<Empty> && is_final_v<Last> && is_aggregate_v<Last> && is_pod_v<Last> && !is_trivial_v<Owner>);
    CHECK(is_polymorphic_v<Shape> && is_abstract_v<Shape> && has_virtual_destructor_v<Shape> && !is_standard_layout_v<Shape>);
    CHECK(rank_v<int[][3]> == 2 && extent_v<int[2][3], 1> == 3 && extent_v<int[][3]> == 0 && alignment_of_v<short> == 2);

    CHECK(is_constructible_v<Owner, int> && !is_convertible_v<int, Owner> && !is_default_constructible_v<Owner>);
    CHECK(is_nothrow_move_constructible_v<Owner> && !is_copy_constructible_v<Owner> && !is_copy_constructible_v<void>);
    CHECK(is_assignable_v<int &, float> && !is_assignable_v<int, int> && is_trivially_copy_assignable_v<Last>);
    CHECK(is_destructible_v<int &> && is_destructible_v<Owner[2]> && !is_destructible_v<Immortal> && !is_destructible_v<int[]>);
    CHECK(is_trivially_destructible_v<Last> && !is_trivially_destructible_v<Owner> && is_nothrow_destructible_v<Owner>);
    CHECK(is_swappable_v<int[2][2]> && !is_swappable_v<Owner> && !is_swappable_v<const int> && is_nothrow_swappable_v<Last>);
    CHECK(is_convertible_v<void, void> && !is_convertible_v<int, void> && !is_convertible_v<int *, int[2]>);

    CHECK(same<invoke_result_t<Halve, char>, float> && same<invoke_result_t<void (*)(int), int>, void>);
    CHECK(is_invocable_v<Halve, int> && !is_invocable_v<Halve> && !is_invocable_v<int> && !has_type<invoke_result<Halve, Last>>);
    CHECK(is_invocable_r_v<int, Halve, int> && is_invocable_r_v<void, Halve, int> && !is_invocable_r_v<Last, Halve, int>);
    CHECK(is_nothrow_invocable_r_v<int, Halve, int> && !is_nothrow_invocable_v<int (*)()>);

    CHECK(same<add_lvalue_reference_t<void>, void> && same<add_rvalue_reference_t<int &>, int &> && same<decay_t<int()>, int (*)()>);
    CHECK(same<remove_all_extents_t<const int[2][3]>, const int> && same<underlying_type_t<Small>, unsigned char>);
    CHECK(same<make_signed_t<Small>, signed char> && same<make_unsigned_t<const volatile long>, const volatile unsigned long>);
    CHECK(same<common_type_t<char, short, const int &, float>, float> && same<common_type_t<const Metres &, int, char>, long>);
    CHECK(!has_type<common_type<>> && !has_type<common_type<int, Last, int>> && same<common_type_t<void>, void>);
    CHECK(sizeof(aligned_storage_t<5, 4>) == 8 && sizeof(aligned_union_t<1, char[9], double>) == 16);
    CHECK(conjunction_v<> && !disjunction_v<> && !conjunction_v<true_type, true_type, true_type, true_type, false_type, Broken<int>>);
    CHECK(disjunction<false_type, integral_constant<int, 7>, Broken<int>>::value == 7 && true_type{}());

    using Float = numeric_limits<float>;
    CHECK(Float::digits == 24 && Float::max_digits10 == 9 && Float::max_exponent10 == 38 && Float::is_iec559);
    CHECK(Float::denorm_min() == 0x1p-149f && numeric_limits<double>::denorm_min() == 0x1p-1074 && Float::round_error() == 0.5f);
    CHECK(Float::round_style == round_to_nearest && Float::signaling_NaN() != Float::signaling_NaN());
    CHECK(numeric_limits<int>::digits10 == 9 && numeric_limits<unsigned long>::digits == 64 && numeric_limits<unsigned>::is_modulo);
    CHECK(numeric_limits<volatile short>::lowest() == -32768 && numeric_limits<unsigned long>::max() == ~0ul);
    CHECK(numeric_limits<bool>::max() && !numeric_limits<bool>::min() && !numeric_limits<Last>::is_specialized);

    CHECK(digits(make_index_sequence<4>()) == 1234 && digits(index_sequence_for<>()) == 0);
    CHECK(same<make_integer_sequence<int, 2>, integer_sequence<int, 0, 1>> && index_sequence<4, 4>::size() == 2);
}
