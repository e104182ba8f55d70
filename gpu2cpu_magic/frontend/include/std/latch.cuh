// <latch>, which is <cuda/latch> with the scope of the whole system. Host code has this text too.

namespace std {

using latch = cuda::latch<cuda::thread_scope_system>;

}
