// <type_traits>.

namespace std {

using nullptr_t = decltype(nullptr);

template <class T, T v> struct integral_constant {
    static constexpr T value = v;
    using value_type = T;
    using type = integral_constant;
    __device__ constexpr operator T() const noexcept { return v; }
    __device__ constexpr T operator()() const noexcept { return v; }
};
template <bool v> using bool_constant = integral_constant<bool, v>;
using true_type = integral_constant<bool, true>;
using false_type = integral_constant<bool, false>;

template <class...> using void_t = void;

template <bool, class T = void> struct enable_if {};
template <class T> struct enable_if<true, T> { using type = T; };
template <bool test, class T = void> using enable_if_t = typename enable_if<test, T>::type;

template <bool, class T, class F> struct conditional { using type = F; };
template <class T, class F> struct conditional<true, T, F> { using type = T; };
template <bool test, class T, class F> using conditional_t = typename conditional<test, T, F>::type;

// A short name is written out and not pasted together, because library.py looks for it in this text.
#define TRANSFORMATION(name, name_t, ...)                         \
    template <class T> struct name { using type = __VA_ARGS__; }; \
    template <class T> using name_t = typename name<T>::type;
#define PREDICATE(name, name_v, ...)                                            \
    template <class T> struct name : integral_constant<bool, (__VA_ARGS__)> {}; \
    template <class T> constexpr bool name_v = name<T>::value;
#define RELATION(name, name_v, ...)                                                      \
    template <class T, class U> struct name : integral_constant<bool, (__VA_ARGS__)> {}; \
    template <class T, class U> constexpr bool name_v = name<T, U>::value;
#define WITH_ARGUMENTS(name, name_v, ...)                                                   \
    template <class T, class... A> struct name : integral_constant<bool, (__VA_ARGS__)> {}; \
    template <class T, class... A> constexpr bool name_v = name<T, A...>::value;

// ---- Taking types apart and putting them together

TRANSFORMATION(type_identity, type_identity_t, T)
TRANSFORMATION(remove_const, remove_const_t, T)
template <class T> struct remove_const<const T> { using type = T; };
TRANSFORMATION(remove_volatile, remove_volatile_t, T)
template <class T> struct remove_volatile<volatile T> { using type = T; };
TRANSFORMATION(remove_cv, remove_cv_t, T)
template <class T> struct remove_cv<const T> { using type = T; };
template <class T> struct remove_cv<volatile T> { using type = T; };
template <class T> struct remove_cv<const volatile T> { using type = T; };
TRANSFORMATION(remove_reference, remove_reference_t, T)
template <class T> struct remove_reference<T &> { using type = T; };
template <class T> struct remove_reference<T &&> { using type = T; };
TRANSFORMATION(remove_cvref, remove_cvref_t, remove_cv_t<remove_reference_t<T>>)
TRANSFORMATION(remove_extent, remove_extent_t, T)
template <class T> struct remove_extent<T[]> { using type = T; };
template <class T, size_t N> struct remove_extent<T[N]> { using type = T; };
TRANSFORMATION(remove_all_extents, remove_all_extents_t, T)
template <class T> struct remove_all_extents<T[]> : remove_all_extents<T> {};
template <class T, size_t N> struct remove_all_extents<T[N]> : remove_all_extents<T> {};

template <class T, class Plain> struct __pointee { using type = T; };
template <class T, class Target> struct __pointee<T, Target *> { using type = Target; };
TRANSFORMATION(remove_pointer, remove_pointer_t, typename __pointee<T, remove_cv_t<T>>::type)

// Nothing can refer to `void`, so it stays as it is.
template <class T, class = void> struct __references { using Lvalue = T; using Rvalue = T; };
template <class T> struct __references<T, void_t<T &>> { using Lvalue = T &; using Rvalue = T &&; };
TRANSFORMATION(add_lvalue_reference, add_lvalue_reference_t, typename __references<T>::Lvalue)
TRANSFORMATION(add_rvalue_reference, add_rvalue_reference_t, typename __references<T>::Rvalue)
TRANSFORMATION(add_const, add_const_t, const T)
TRANSFORMATION(add_volatile, add_volatile_t, volatile T)
TRANSFORMATION(add_cv, add_cv_t, const volatile T)
TRANSFORMATION(add_pointer, add_pointer_t, remove_reference_t<T> *)

// ---- Categories. `const volatile T` is the same type however T is qualified.

#define IS(U) __is_same(const volatile T, const volatile U)
PREDICATE(is_void, is_void_v, IS(void))
PREDICATE(is_null_pointer, is_null_pointer_v, IS(nullptr_t))
PREDICATE(is_integral, is_integral_v,
          IS(wchar_t) || IS(char16_t) || IS(char32_t) ||
          IS(int) || IS(unsigned) || IS(long) || IS(unsigned long) || IS(long long) || IS(unsigned long long) ||
          IS(short) || IS(unsigned short) || IS(char) || IS(signed char) || IS(unsigned char) || IS(bool) ||
          IS(__int128) || IS(unsigned __int128))
PREDICATE(is_floating_point, is_floating_point_v, IS(float) || IS(double) || IS(long double))
PREDICATE(is_array, is_array_v, !__is_same(remove_extent_t<T>, T))
PREDICATE(is_pointer, is_pointer_v, !__is_same(remove_pointer_t<T>, T))
PREDICATE(is_reference, is_reference_v, !__is_same(remove_reference_t<T>, T))
PREDICATE(is_lvalue_reference, is_lvalue_reference_v, false)
template <class T> struct is_lvalue_reference<T &> : true_type {};
PREDICATE(is_rvalue_reference, is_rvalue_reference_v, false)
template <class T> struct is_rvalue_reference<T &&> : true_type {};
PREDICATE(is_enum, is_enum_v, __is_enum(T))
PREDICATE(is_class, is_class_v, __is_class(T))
PREDICATE(is_union, is_union_v, __is_union(T))
PREDICATE(is_const, is_const_v, !__is_same(remove_const_t<T>, T))
PREDICATE(is_volatile, is_volatile_v, !__is_same(remove_volatile_t<T>, T))

// Only functions and references cannot be made const.
PREDICATE(is_object, is_object_v, is_const<const T>::value && !IS(void))
PREDICATE(is_function, is_function_v, !is_const<const T>::value && !is_reference<T>::value)

template <class T> constexpr bool __is_to_object = false;
template <class T, class Owner> constexpr bool __is_to_object<T Owner::*> = !is_function<T>::value;
template <class T> constexpr bool __is_to_function = false;
template <class T, class Owner> constexpr bool __is_to_function<T Owner::*> = is_function<T>::value;
PREDICATE(is_member_object_pointer, is_member_object_pointer_v, __is_to_object<remove_cv_t<T>>)
PREDICATE(is_member_function_pointer, is_member_function_pointer_v, __is_to_function<remove_cv_t<T>>)
PREDICATE(is_member_pointer, is_member_pointer_v, __is_to_object<remove_cv_t<T>> || __is_to_function<remove_cv_t<T>>)

PREDICATE(is_arithmetic, is_arithmetic_v, is_integral<T>::value || is_floating_point<T>::value)
PREDICATE(is_fundamental, is_fundamental_v, is_arithmetic<T>::value || IS(void) || IS(nullptr_t))
PREDICATE(is_compound, is_compound_v, !is_fundamental<T>::value)
PREDICATE(is_scalar, is_scalar_v, is_arithmetic<T>::value || __is_enum(T) || is_pointer<T>::value || IS(nullptr_t) ||
          is_member_pointer<T>::value)

template <class T, bool = is_arithmetic<T>::value> struct __has_sign : false_type {};
template <class T> struct __has_sign<T, true> : bool_constant<((T)-1 < (T)0)> {};
PREDICATE(is_signed, is_signed_v, __has_sign<T>::value)
PREDICATE(is_unsigned, is_unsigned_v, is_arithmetic<T>::value && !__has_sign<T>::value)

// ---- Properties

PREDICATE(is_empty, is_empty_v, __is_empty(T))
PREDICATE(is_polymorphic, is_polymorphic_v, __is_polymorphic(T))
PREDICATE(is_abstract, is_abstract_v, __is_abstract(T))
PREDICATE(is_final, is_final_v, __is_final(T))
PREDICATE(is_aggregate, is_aggregate_v, __is_aggregate(T))
PREDICATE(is_pod, is_pod_v, __is_pod(T))
PREDICATE(is_trivial, is_trivial_v, __is_trivial(T))
PREDICATE(is_standard_layout, is_standard_layout_v, __is_standard_layout(T))
PREDICATE(is_trivially_copyable, is_trivially_copyable_v, __is_trivially_copyable(T))
PREDICATE(has_virtual_destructor, has_virtual_destructor_v, __has_virtual_destructor(T))

template <class T> struct alignment_of : integral_constant<size_t, alignof(T)> {};
template <class T> constexpr size_t alignment_of_v = alignment_of<T>::value;

template <class T> struct rank : integral_constant<size_t, 0> {};
template <class T> struct rank<T[]> : integral_constant<size_t, rank<T>::value + 1> {};
template <class T, size_t N> struct rank<T[N]> : integral_constant<size_t, rank<T>::value + 1> {};
template <class T> constexpr size_t rank_v = rank<T>::value;

template <class T, unsigned Axis = 0> struct extent : integral_constant<size_t, 0> {};
template <class T, unsigned Axis>
struct extent<T[], Axis> : integral_constant<size_t, Axis == 0 ? 0 : extent<T, Axis - 1>::value> {};
template <class T, size_t N, unsigned Axis>
struct extent<T[N], Axis> : integral_constant<size_t, Axis == 0 ? N : extent<T, Axis - 1>::value> {};
template <class T, unsigned Axis = 0> constexpr size_t extent_v = extent<T, Axis>::value;

// ---- Construction, assignment and destruction

#define TARGET add_lvalue_reference_t<T>
#define COPIED add_lvalue_reference_t<const T>
#define MOVED add_rvalue_reference_t<T>

WITH_ARGUMENTS(is_constructible, is_constructible_v, __is_constructible(T, A...))
PREDICATE(is_default_constructible, is_default_constructible_v, __is_constructible(T))
PREDICATE(is_copy_constructible, is_copy_constructible_v, __is_constructible(T, COPIED))
PREDICATE(is_move_constructible, is_move_constructible_v, __is_constructible(T, MOVED))
RELATION(is_assignable, is_assignable_v, __is_assignable(T, U))
PREDICATE(is_copy_assignable, is_copy_assignable_v, __is_assignable(TARGET, COPIED))
PREDICATE(is_move_assignable, is_move_assignable_v, __is_assignable(TARGET, MOVED))

WITH_ARGUMENTS(is_trivially_constructible, is_trivially_constructible_v, __is_trivially_constructible(T, A...))
PREDICATE(is_trivially_default_constructible, is_trivially_default_constructible_v, __is_trivially_constructible(T))
PREDICATE(is_trivially_copy_constructible, is_trivially_copy_constructible_v, __is_trivially_constructible(T, COPIED))
PREDICATE(is_trivially_move_constructible, is_trivially_move_constructible_v, __is_trivially_constructible(T, MOVED))
RELATION(is_trivially_assignable, is_trivially_assignable_v, __is_trivially_assignable(T, U))
PREDICATE(is_trivially_copy_assignable, is_trivially_copy_assignable_v, __is_trivially_assignable(TARGET, COPIED))
PREDICATE(is_trivially_move_assignable, is_trivially_move_assignable_v, __is_trivially_assignable(TARGET, MOVED))

WITH_ARGUMENTS(is_nothrow_constructible, is_nothrow_constructible_v, __is_nothrow_constructible(T, A...))
PREDICATE(is_nothrow_default_constructible, is_nothrow_default_constructible_v, __is_nothrow_constructible(T))
PREDICATE(is_nothrow_copy_constructible, is_nothrow_copy_constructible_v, __is_nothrow_constructible(T, COPIED))
PREDICATE(is_nothrow_move_constructible, is_nothrow_move_constructible_v, __is_nothrow_constructible(T, MOVED))
RELATION(is_nothrow_assignable, is_nothrow_assignable_v, __is_nothrow_assignable(T, U))
PREDICATE(is_nothrow_copy_assignable, is_nothrow_copy_assignable_v, __is_nothrow_assignable(TARGET, COPIED))
PREDICATE(is_nothrow_move_assignable, is_nothrow_move_assignable_v, __is_nothrow_assignable(TARGET, MOVED))

// What is known of an expression. Each test below is `__invalid` unless its specialisation can be substituted.
struct __invalid { static constexpr bool is_valid = false, is_nothrow = false; };
template <bool Nothrow> struct __valid { static constexpr bool is_valid = true, is_nothrow = Nothrow; };

template <class T, bool = __is_class(T) || __is_union(T), class = void> struct __destruction : __invalid {};
template <class T> struct __destruction<T, true, decltype(std::declval<T &>().~T())>
    : __valid<noexcept(std::declval<T &>().~T())> {};
template <class T> struct __destruction<T, false, enable_if_t<is_scalar<T>::value || is_reference<T>::value>>
    : __valid<true> {};
template <class T, size_t N> struct __destruction<T[N], false, void> : __destruction<T> {};
PREDICATE(is_destructible, is_destructible_v, __destruction<T>::is_valid)
PREDICATE(is_nothrow_destructible, is_nothrow_destructible_v, __destruction<T>::is_nothrow)
PREDICATE(is_trivially_destructible, is_trivially_destructible_v, __destruction<T>::is_valid && __has_trivial_destructor(T))

template <class T, class U, class = void> struct __swapping : __invalid {};
template <class T, class U>
struct __swapping<T, U, void_t<decltype(swap(std::declval<T>(), std::declval<U>()))>>
    : __valid<noexcept(swap(std::declval<T>(), std::declval<U>()))> {};
RELATION(is_swappable_with, is_swappable_with_v, __swapping<T, U>::is_valid && __swapping<U, T>::is_valid)
RELATION(is_nothrow_swappable_with, is_nothrow_swappable_with_v, __swapping<T, U>::is_nothrow && __swapping<U, T>::is_nothrow)
PREDICATE(is_swappable, is_swappable_v, __swapping<TARGET, TARGET>::is_valid)
PREDICATE(is_nothrow_swappable, is_nothrow_swappable_v, __swapping<TARGET, TARGET>::is_nothrow)

// ---- Relations

RELATION(is_same, is_same_v, __is_same(T, U))
RELATION(is_base_of, is_base_of_v, __is_base_of(T, U))

// Passing an argument converts it implicitly. A parameter would turn an array or a function into a pointer.
template <class To> __device__ void __accept(To) noexcept;
template <class From, class To, class = void> struct __conversion : __invalid {};
template <class From, class To>
struct __conversion<From, To, decltype(std::__accept<To>(std::declval<From>()))>
    : __valid<noexcept(std::__accept<To>(std::declval<From>()))> {};
RELATION(is_convertible, is_convertible_v,
         is_void<U>::value ? is_void<T>::value
                           : __conversion<T, U>::is_valid && !is_array<U>::value && !is_function<U>::value)

// ---- Calls

// INVOKE calls a function, or uses a pointer to a member on an object or on what points to one.
#define INVOKES(...) noexcept(noexcept(__VA_ARGS__)) -> decltype(__VA_ARGS__) { return __VA_ARGS__; }
#define PASSED static_cast<A &&>(arguments)...
#define INVOKE_ON(OBJECT, IS_DIRECT)                                                                       \
    template <class T, class Owner, class O, class... A,                                                   \
              enable_if_t<is_function<T>::value && __is_base_of(Owner, remove_cvref_t<O>) == IS_DIRECT, int> = 0> \
    __device__ constexpr auto __invoke(T Owner::*member, O &&object, A &&...arguments) INVOKES((OBJECT.*member)(PASSED)) \
    template <class T, class Owner, class O,                                                               \
              enable_if_t<!is_function<T>::value && __is_base_of(Owner, remove_cvref_t<O>) == IS_DIRECT, int> = 0> \
    __device__ constexpr auto __invoke(T Owner::*member, O &&object) INVOKES(OBJECT.*member)
INVOKE_ON(static_cast<O &&>(object), true)
INVOKE_ON((*object), false)
template <class F, class... A>
__device__ constexpr auto __invoke(F &&function, A &&...arguments) INVOKES(static_cast<F &&>(function)(PASSED))

#define INVOKED std::__invoke(std::declval<F>(), std::declval<A>()...)
template <class Void, class F, class... A> struct __call : __invalid {};
template <class F, class... A> struct __call<void_t<decltype(INVOKED)>, F, A...> : __valid<noexcept(INVOKED)> {
    using type = decltype(INVOKED);
};
template <class F, class... A> struct invoke_result : __call<void, F, A...> {};
template <class F, class... A> using invoke_result_t = typename __call<void, F, A...>::type;
template <class Signature> struct result_of;
template <class F, class... A> struct result_of<F(A...)> : __call<void, F, A...> {};
template <class Signature> using result_of_t = typename result_of<Signature>::type;
WITH_ARGUMENTS(is_invocable, is_invocable_v, __call<void, T, A...>::is_valid)
WITH_ARGUMENTS(is_nothrow_invocable, is_nothrow_invocable_v, __call<void, T, A...>::is_nothrow)

// Any result will do for `void`.
template <class R, class Call, bool = Call::is_valid && !is_void<R>::value> struct __call_for : Call {};
template <class R, class Call> struct __call_for<R, Call, true> {
    static constexpr bool is_valid = is_convertible<typename Call::type, R>::value;
    static constexpr bool is_nothrow = is_valid && Call::is_nothrow && __conversion<typename Call::type, R>::is_nothrow;
};
template <class R, class F, class... A>
struct is_invocable_r : bool_constant<__call_for<R, __call<void, F, A...>>::is_valid> {};
template <class R, class F, class... A> constexpr bool is_invocable_r_v = is_invocable_r<R, F, A...>::value;
template <class R, class F, class... A>
struct is_nothrow_invocable_r : bool_constant<__call_for<R, __call<void, F, A...>>::is_nothrow> {};
template <class R, class F, class... A> constexpr bool is_nothrow_invocable_r_v = is_nothrow_invocable_r<R, F, A...>::value;

// ---- Other transformations

template <class T, bool IsFunction = !is_const<const T>::value> struct __decayed : remove_cv<T> {};
template <class T> struct __decayed<T, true> { using type = T *; };
template <class T> struct __decayed<T[], false> { using type = T *; };
template <class T, size_t N> struct __decayed<T[N], false> { using type = T *; };
TRANSFORMATION(decay, decay_t, typename __decayed<remove_reference_t<T>>::type)

template <class T, bool = __is_enum(T)> struct __underlying {};
template <class T> struct __underlying<T, true> { using type = __underlying_type(T); };
template <class T> struct underlying_type : __underlying<T> {};
template <class T> using underlying_type_t = typename underlying_type<T>::type;

// An enumeration takes the first integer type of its size.
template <class T> struct __signs {
    static_assert(__is_enum(T), "make_signed and make_unsigned need an enumeration, or an integer type other than bool");
    using Signed = conditional_t<sizeof(T) == 1, signed char,
                                 conditional_t<sizeof(T) == 2, short, conditional_t<sizeof(T) == 4, int, long>>>;
    using Unsigned = typename __signs<Signed>::Unsigned;
};
#define SIGNS(T, S, U) template <> struct __signs<T> { using Signed = S; using Unsigned = U; };
#define BOTH_SIGNS(T) SIGNS(signed T, signed T, unsigned T) SIGNS(unsigned T, signed T, unsigned T)
SIGNS(char, signed char, unsigned char)
BOTH_SIGNS(char) BOTH_SIGNS(short) BOTH_SIGNS(int) BOTH_SIGNS(long) BOTH_SIGNS(long long) BOTH_SIGNS(__int128)

template <class Model, class T> struct __qualified_as { using type = T; };
template <class Model, class T> struct __qualified_as<const Model, T> { using type = const T; };
template <class Model, class T> struct __qualified_as<volatile Model, T> { using type = volatile T; };
template <class Model, class T> struct __qualified_as<const volatile Model, T> { using type = const volatile T; };
TRANSFORMATION(make_signed, make_signed_t, typename __qualified_as<T, typename __signs<remove_cv_t<T>>::Signed>::type)
TRANSFORMATION(make_unsigned, make_unsigned_t, typename __qualified_as<T, typename __signs<remove_cv_t<T>>::Unsigned>::type)

// Users specialise common_type for two decayed types, so every other case is brought to that one.
template <class... T> struct common_type {};
template <class... T> using common_type_t = typename common_type<T...>::type;

template <class A, class B, class = void> struct __either {};
template <class A, class B> struct __either<A, B, void_t<decltype(false ? std::declval<A>() : std::declval<B>())>>
    : decay<decltype(false ? std::declval<A>() : std::declval<B>())> {};

template <class Void, class A, class B, class... Rest> struct __common_of_many {};
template <class A, class B, class... Rest>
struct __common_of_many<void_t<common_type_t<A, B>>, A, B, Rest...> : common_type<common_type_t<A, B>, Rest...> {};

template <class T> struct common_type<T> : common_type<T, T> {};
template <class A, class B> struct common_type<A, B>
    : conditional_t<__is_same(A, decay_t<A>) && __is_same(B, decay_t<B>), __either<A, B>, common_type<decay_t<A>, decay_t<B>>> {};
template <class A, class B, class C, class... Rest>
struct common_type<A, B, C, Rest...> : __common_of_many<void, A, B, C, Rest...> {};

template <size_t Size, size_t Alignment = 16> struct aligned_storage {
    struct type { alignas(Alignment) unsigned char bytes[Size]; };
};
template <size_t Size, size_t Alignment = 16> using aligned_storage_t = typename aligned_storage<Size, Alignment>::type;

template <class... Sizes> __device__ constexpr size_t __largest(size_t most, Sizes... sizes) {
    ((most = sizes > most ? sizes : most), ...);
    return most;
}
template <size_t Size, class... T> struct aligned_union {
    static constexpr size_t alignment_value = __largest(alignof(T)...);
    using type = aligned_storage_t<__largest(Size, sizeof(T)...), alignment_value>;
};
template <size_t Size, class... T> using aligned_union_t = typename aligned_union<Size, T...>::type;

// ---- Logic. Each stops at the first test that settles it, and leaves the later ones uninstantiated.

#define FOLD(name, name_v, neutral)                                                          \
    template <class... Tests> struct name : bool_constant<neutral> {};                       \
    template <class Test> struct name<Test> : Test {};                                       \
    template <class Test, class Next, class... Rest> struct name<Test, Next, Rest...>        \
        : conditional_t<bool(Test::value) == neutral, name<Next, Rest...>, Test> {};         \
    template <class... Tests> constexpr bool name_v = name<Tests...>::value;
FOLD(conjunction, conjunction_v, true)
FOLD(disjunction, disjunction_v, false)
PREDICATE(negation, negation_v, !bool(T::value))

}
