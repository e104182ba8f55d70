// Where the containers of our device system for Thrust get their memory.
#pragma once
#pragma GCC system_header

#include <gpu2cpu_thrust_policy.h>
#include <thrust/detail/pointer.h>
#include <thrust/detail/reference.h>
#include <thrust/mr/allocator.h>
#include <thrust/mr/memory_resource.h>
#include <thrust/system/detail/bad_alloc.h>

namespace thrust::detail {
template <class Element, class Allocator> class vector_base;
}

namespace thrust::system::cpu_device {

template <class Element>
using pointer = thrust::pointer<Element, tag, thrust::tagged_reference<Element, tag>>;
template <class Element>
using universal_pointer = thrust::pointer<Element, tag, ::std::add_lvalue_reference_t<Element>>;

// These take the place of a kind of memory's two functions, so that a program links only the kinds that it
// uses.
struct OnDevice {
    static cudaError_t allocate(void **memory, size_t bytes) { return cudaMalloc(memory, bytes); }
    static void release(void *memory) { cudaFree(memory); }
};
struct Managed : OnDevice {
    static cudaError_t allocate(void **memory, size_t bytes) { return cudaMallocManaged(memory, bytes); }
};
struct Pinned {
    static cudaError_t allocate(void **memory, size_t bytes) { return cudaMallocHost(memory, bytes); }
    static void release(void *memory) { cudaFreeHost(memory); }
};

template <class Kind> void *allocate_memory(size_t bytes) {
    ::gpu2cpu::At here({"", 0, "Thrust", "a Thrust container", false});
    void *memory;
    if (cudaError_t error = Kind::allocate(&memory, bytes))
        throw system::detail::bad_alloc(cudaGetErrorString(error));
    return memory;
}

template <class Kind, class Pointer> struct resource_of final : mr::memory_resource<Pointer> {
    Pointer do_allocate(size_t bytes, size_t = 0) override { return Pointer(allocate_memory<Kind>(bytes)); }
    void do_deallocate(Pointer memory, size_t, size_t) override { Kind::release(memory.get()); }
};

typedef resource_of<OnDevice, pointer<void>> memory_resource;
typedef resource_of<Managed, universal_pointer<void>> universal_memory_resource;
typedef resource_of<Pinned, universal_pointer<void>> universal_host_pinned_memory_resource;

template <class Element> using allocator = mr::stateless_resource_allocator<Element, memory_resource>;
template <class Element>
using universal_allocator = mr::stateless_resource_allocator<Element, universal_memory_resource>;
template <class Element>
using universal_host_pinned_allocator =
    mr::stateless_resource_allocator<Element, universal_host_pinned_memory_resource>;

template <class Element, class Allocator = allocator<Element>>
using vector = thrust::detail::vector_base<Element, Allocator>;
template <class Element, class Allocator = universal_allocator<Element>>
using universal_vector = thrust::detail::vector_base<Element, Allocator>;
template <class Element>
using universal_host_pinned_vector =
    thrust::detail::vector_base<Element, universal_host_pinned_allocator<Element>>;

}
