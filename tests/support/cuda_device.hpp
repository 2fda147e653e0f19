// The little of CUDA C++ that the printed kernels use, so that any C++ compiler builds them.
#include <cmath>
#include <cstdlib>
#include <cstring>
using std::abs;
using std::sqrt;

#define __global__
#define __shared__
#define __launch_bounds__(...)

struct Index { unsigned x, y, z; };
extern Index threadIdx, blockIdx, gridDim;
void __syncthreads();

inline int min(int a, int b) { return a < b ? a : b; }
inline int max(int a, int b) { return a > b ? a : b; }
inline float __saturatef(float x) { return x < 0 ? 0 : x > 1 ? 1 : x; }
inline int __float_as_int(float x) { int bits; std::memcpy(&bits, &x, 4); return bits; }
inline long long __double_as_longlong(double x) { long long bits; std::memcpy(&bits, &x, 8); return bits; }
inline unsigned long long __umul64hi(unsigned long long a, unsigned long long b) { return __uint128_t(a) * b >> 64; }
inline float __fadd_rd(float a, float b) {
    const float nearest = a + b;
    return double(nearest) > double(a) + double(b) ? std::nextafterf(nearest, -INFINITY) : nearest;
}

// One thread runs at a time, from one barrier to the next.
inline unsigned atomicExch(unsigned *at, unsigned x) { const unsigned old = *at; *at = x; return old; }
inline unsigned atomicAdd(unsigned *at, unsigned x) { return atomicExch(at, *at + x); }
inline unsigned atomicOr(unsigned *at, unsigned x) { return atomicExch(at, *at | x); }
