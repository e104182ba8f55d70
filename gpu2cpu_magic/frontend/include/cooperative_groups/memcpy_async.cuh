// A group's asynchronous copies. Each call is a commit group of its own, as in cuda_pipeline.h.

namespace cooperative_groups {

template <class Group, class To, class From, class Size>
__device__ void memcpy_async(const Group &group, To *to, From *from, const Size &bytes) {
    cuda::__copy_share(group.thread_rank(), group.size(), to, from, bytes);
    __pipeline_commit();
}

// These two sizes count elements.
template <class Group, class T, class Room, class Count>
__device__ void memcpy_async(const Group &group, T *to, const Room &room, const T *from, const Count &count) {
    memcpy_async(group, to, from, min((size_t)room, (size_t)count) * sizeof(T));
}

template <unsigned Newest, class Group> __device__ void wait_prior(const Group &group) {
    __pipeline_wait_prior(Newest);
    group.sync();
}

template <class Group> __device__ void wait(const Group &group) { wait_prior<0>(group); }

}
