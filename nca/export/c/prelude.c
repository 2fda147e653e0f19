/* Written by `nca export`. To change it, export again. nca.h describes the calls. */

#include "nca.h"

#include <float.h>
#include <stdlib.h>
#include <string.h>

/* Kilograms become quanta through doubles, and the vector code holds integers in them. */
#if defined(__FAST_MATH__)
#error "-ffast-math would change the bits: compile this file with -fno-fast-math"
#elif defined(FLT_EVAL_METHOD) && FLT_EVAL_METHOD == 2
#error "x87 arithmetic would change the bits: compile this file with -msse2 -mfpmath=sse"
#elif defined(_MSC_VER)
#pragma float_control(precise, on)
#include <intrin.h>
#endif

#if defined(__AVX2__) && (defined(__FMA__) || defined(_MSC_VER)) && !defined(NCA_PORTABLE)
#define WITH_AVX2
#include <immintrin.h>
#elif defined(__has_builtin) && !defined(NCA_PORTABLE)
#if __has_builtin(__builtin_shufflevector) && \
    (defined(__AARCH64EL__) || defined(__wasm_simd128__) || defined(__SSE4_2__))
#define WITH_VECTORS
#endif
#endif

#if defined(__GNUC__) || defined(__clang__)
#define MAYBE_UNUSED __attribute__((unused))
#define NOT_INLINE __attribute__((noinline, unused))
#else
#define MAYBE_UNUSED
#define NOT_INLINE
#endif
#if defined(__OPTIMIZE__)
#define INLINE static inline __attribute__((always_inline, unused))
#elif defined(_MSC_VER)
#define INLINE static __forceinline
#else
#define INLINE static inline MAYBE_UNUSED
#endif

#define COUNT(array) ((int)(sizeof(array) / sizeof *(array)))

INLINE int smaller(int a, int b) { return a < b ? a : b; }
INLINE int larger(int a, int b) { return a > b ? a : b; }
INLINE int64_t least(int64_t a, int64_t b) { return a < b ? a : b; }
INLINE int64_t most(int64_t a, int64_t b) { return a > b ? a : b; }

typedef struct {
    const char *name;
    size_t name_length;
    int phase;
    int channel; /* or NCA_NONE */
    int32_t full, capacity;
    int64_t latent;       /* the energy in a quantum besides its heat */
    int64_t weight;       /* a quantum's mass, in the unit that selectors count in */
    int64_t start_energy; /* of a full cell in a text map */
    double quantum;
    int symbol;
    uint32_t colour;
    int melts, melt;  /* whether heat converts it, and the dense material that it becomes */
    int rank;         /* the order in which a parcel's solids are tried */
} material_row;

typedef struct {
    const char *name;
    uint32_t key; /* in the checksum and in saves */
    int32_t low, high, start;
} plane_row;

/* What one lot of a conversion adds to the books. */
typedef struct { int move, cause, material; int64_t each; } booking;
