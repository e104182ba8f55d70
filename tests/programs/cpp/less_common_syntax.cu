#include <algorithm>
#include <cstdio>
struct S { static const int n; };
const int S::n = 4;
constexpr int least = std::min({3, 1, 2});
__global__ void k() { printf("%d %d %d\n", (int)noexcept(1), least, S::n); }
int main() { k<<<1, 1>>>(); cudaDeviceSynchronize(); }
