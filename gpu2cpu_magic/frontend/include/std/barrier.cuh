// <barrier>, which is <cuda/barrier> with the scope of the whole system. Host code has this text too.

namespace std {

template <class Completion = cuda::__no_completion> using barrier = cuda::barrier<cuda::thread_scope_system, Completion>;

}
