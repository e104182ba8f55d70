// The execution policies of our device system for Thrust. `build/thrust.py` explains how it is plugged in.
// Thrust includes this in the middle of its own headers, so it may use only the most basic of those.
#pragma once
#pragma GCC system_header

#include <thrust/detail/execution_policy.h>
#include <thrust/iterator/detail/any_system_tag.h>

namespace thrust::system::cpu_device {

struct tag;
template <class Derived> struct execution_policy;

template <> struct execution_policy<tag> : thrust::execution_policy<tag> {
    typedef tag tag_type;
};
struct tag : execution_policy<tag> {};

// Which stream a call is in, and whether the host waits for it.
struct Queue {
    cudaStream_t stream = nullptr;
    bool is_waited_for = true;
};

template <class Derived> struct execution_policy : thrust::execution_policy<Derived> {
    typedef tag tag_type;
    operator tag() const { return {}; }
    Queue queue;
};

inline Queue queue_of(const execution_policy<tag> &) { return {}; }
template <class Derived> Queue queue_of(const execution_policy<Derived> &policy) { return policy.queue; }

namespace detail {

struct par_t : execution_policy<par_t> {
    constexpr par_t(bool is_waited_for = true) { queue.is_waited_for = is_waited_for; }

    par_t on(cudaStream_t stream) const {
        par_t moved = *this;
        moved.queue.stream = stream;
        return moved;
    }

    // Temporary storage is the host's, so an allocator for it goes unused.
    template <class Allocator> par_t operator()(Allocator &&) const { return *this; }
};

}

// Whatever involves the device, such as a copy to the host, is the device's work.
template <class Ours, class Other>
Ours &select_system(execution_policy<Ours> &ours, thrust::execution_policy<Other> &) {
    return static_cast<Ours &>(ours);
}
template <class Other, class Ours>
Ours &select_system(thrust::execution_policy<Other> &, execution_policy<Ours> &ours) {
    return static_cast<Ours &>(ours);
}
template <class Ours, class Other>
Ours &select_system(execution_policy<Ours> &ours, execution_policy<Other> &) {
    return static_cast<Ours &>(ours);
}

}
