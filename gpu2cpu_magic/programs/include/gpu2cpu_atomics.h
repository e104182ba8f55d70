// The host's primitives for frontend/include/cuda/atomic.cuh. Each is sequentially consistent by itself.
#pragma once

#include <atomic>
#include <chrono>
#include <cstddef>
#include <cstring>
#include <new>
#include <type_traits>

namespace cuda {
namespace std = ::std;

struct __scoped_system {
    template <class W> static W load(const W *word) {
        W value;
        __atomic_load(word, &value, __ATOMIC_SEQ_CST);
        return value;
    }
    template <class W> static void store(W *word, W value) { __atomic_store(word, &value, __ATOMIC_SEQ_CST); }
    template <class W> static W compare_exchange(W *word, W expected, W value) {
        __atomic_compare_exchange(word, &expected, &value, false, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST);
        return expected;
    }
    template <class W, class Update> static W update(W *word, Update updated) {
        W old = load(word), value;
        do value = updated(old);
        while (!__atomic_compare_exchange(word, &old, &value, true, __ATOMIC_SEQ_CST, __ATOMIC_SEQ_CST));
        return old;
    }
#define GPU2CPU_UPDATE(name, result) \
    template <class W> static W name(W *word, W value) { return update(word, [=](W old) { return result; }); }
    GPU2CPU_UPDATE(exchange, ((void)old, value))
    GPU2CPU_UPDATE(add, old + value)
    GPU2CPU_UPDATE(least, value < old ? value : old)
    GPU2CPU_UPDATE(greatest, old < value ? value : old)
    GPU2CPU_UPDATE(bit_and, old & value)
    GPU2CPU_UPDATE(bit_or, old | value)
    GPU2CPU_UPDATE(bit_xor, old ^ value)
#undef GPU2CPU_UPDATE
    static void acquire() {}
    static void release() {}
    static void fence() { __atomic_thread_fence(__ATOMIC_SEQ_CST); }
};
using __scoped_device = __scoped_system;
using __scoped_block = __scoped_system;

template <class To, class From> To __same_bits(From value) {
    To same;
    memcpy((void *)&same, &value, sizeof same);
    return same;
}
}  // namespace cuda
