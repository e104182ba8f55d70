// <semaphore>, which is <cuda/semaphore> with the scope of the whole system. Host code has this text too.

namespace std {

template <ptrdiff_t Most = 0x7fffffff> using counting_semaphore = cuda::counting_semaphore<cuda::thread_scope_system, Most>;
using binary_semaphore = counting_semaphore<1>;

}
