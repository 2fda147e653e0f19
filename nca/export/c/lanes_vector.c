/* Four cells at a time, in the compiler's own vectors of 128 bits: for ARM, for WebAssembly, and for
   x86 without AVX2. As there, wide values are integers held in doubles. */

#define LANES 4
typedef int32_t narrow __attribute__((vector_size(16)));
typedef uint32_t unsigned_narrow __attribute__((vector_size(16)));
typedef int16_t pair __attribute__((vector_size(16)));
typedef int64_t two_integers __attribute__((vector_size(16)));
typedef uint64_t two_words __attribute__((vector_size(16)));
typedef double two_doubles __attribute__((vector_size(16)));
typedef narrow mask;
typedef struct { two_doubles low, high; } wide;
typedef struct { two_words low, high; } products; /* of narrow values, and their sums */
typedef double wide_word;

#define SHUFFLE __builtin_shufflevector
#define HALVES(type, low_half, high_half) \
    type r; r.low = (__typeof__(r.low))(low_half); r.high = (__typeof__(r.low))(high_half); return r

INLINE narrow narrow_of(int32_t x) { const narrow r = {x, x, x, x}; return r; }
INLINE narrow upper_half(narrow a) { return SHUFFLE(a, a, 2, 3, 2, 3); }

/* What the operators of C cannot say, in each processor's own words. The network takes two vectors
   of inputs as one `pair` of 16-bit numbers. */
#if defined(__aarch64__)
#include <arm_neon.h>
#define ON_NARROW(op, a, b) (narrow) op##q_s32((int32x4_t)(a), (int32x4_t)(b))
#define SMALLER(a, b) ON_NARROW(vmin, a, b)
#define LARGER(a, b) ON_NARROW(vmax, a, b)
#define MAGNITUDE(a) vabsq_s32((int32x4_t)(a))
#define ANY_SET(a) vmaxvq_u32((uint32x4_t)(a))
#define LOWER(a) vget_low_s32((int32x4_t)(a))
#define PRODUCT_LOW(a, b) vmull_s32(LOWER(a), LOWER(b))
#define PRODUCT_HIGH(a, b) vmull_high_s32((int32x4_t)(a), (int32x4_t)(b))
#define TO_DOUBLES(a) vcvtq_f64_s64(vmovl_s32(LOWER(a)))
#define TO_NARROW(low, high) SHUFFLE((narrow)vcvtq_s64_f64(low), (narrow)vcvtq_s64_f64(high), 0, 2, 4, 6)
#define SMALLER_DOUBLES vminq_f64
#define LARGER_DOUBLES vmaxq_f64
#define TRUNCATED vrndq_f64
#define SQUARE_ROOT vsqrtq_f64

INLINE pair paired(narrow a, narrow b) { return SHUFFLE((pair)a, (pair)b, 0, 2, 4, 6, 8, 10, 12, 14); }
INLINE narrow weighed(pair x, const int16_t *weights) {
    const int32x4_t first = vmull_n_s16(vget_low_s16((int16x8_t)x), weights[0]);
    return (narrow)vmlal_high_n_s16(first, (int16x8_t)x, weights[1]);
}

#else
#if defined(__wasm_simd128__)
#include <wasm_simd128.h>
#define SMALLER wasm_i32x4_min
#define LARGER wasm_i32x4_max
#define MAGNITUDE wasm_i32x4_abs
#define ANY_SET wasm_v128_any_true
#define PRODUCT_LOW wasm_i64x2_extmul_low_i32x4
#define PRODUCT_HIGH wasm_i64x2_extmul_high_i32x4
#define TO_DOUBLES wasm_f64x2_convert_low_i32x4
#define TWO_NARROW(a) wasm_i32x4_trunc_sat_f64x2_zero((v128_t)(a))
#define SMALLER_DOUBLES(a, b) wasm_f64x2_pmin((v128_t)(a), (v128_t)(b))
#define LARGER_DOUBLES(a, b) wasm_f64x2_pmax((v128_t)(a), (v128_t)(b))
#define TRUNCATED(a) wasm_f64x2_trunc((v128_t)(a))
#define SQUARE_ROOT(a) wasm_f64x2_sqrt((v128_t)(a))
#define DOT(a, b) wasm_i32x4_dot_i16x8((v128_t)(a), b)
#else
#include <nmmintrin.h>
#define ON_NARROW(op, a, b) (narrow) _mm_##op((__m128i)(a), (__m128i)(b))
#define SMALLER(a, b) ON_NARROW(min_epi32, a, b)
#define LARGER(a, b) ON_NARROW(max_epi32, a, b)
#define MAGNITUDE(a) _mm_abs_epi32((__m128i)(a))
#define ANY_SET(a) _mm_movemask_ps((__m128)(a))
#define PRODUCT_LOW(a, b) ON_NARROW(mul_epi32, SHUFFLE(a, a, 0, 0, 1, 1), SHUFFLE(b, b, 0, 0, 1, 1))
#define PRODUCT_HIGH(a, b) ON_NARROW(mul_epi32, SHUFFLE(a, a, 2, 2, 3, 3), SHUFFLE(b, b, 2, 2, 3, 3))
#define TO_DOUBLES(a) _mm_cvtepi32_pd((__m128i)(a))
#define TWO_NARROW(a) (narrow) _mm_cvttpd_epi32(a)
#define SMALLER_DOUBLES _mm_min_pd
#define LARGER_DOUBLES _mm_max_pd
#define TRUNCATED(a) _mm_round_pd(a, _MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC)
#define SQUARE_ROOT _mm_sqrt_pd
#define DOT(a, b) ON_NARROW(madd_epi16, a, b)
#endif
#define TO_NARROW(low, high) SHUFFLE(TWO_NARROW(low), TWO_NARROW(high), 0, 1, 4, 5)

INLINE pair paired(narrow a, narrow b) {
    return (pair)(((unsigned_narrow)a & 0xFFFF) | (unsigned_narrow)b << 16);
}
INLINE narrow weighed(pair x, const int16_t *weights) {
    int32_t two;
    memcpy(&two, weights, sizeof two);
    return DOT(x, narrow_of(two));
}
#endif

INLINE two_doubles twice(double x) { const two_doubles r = {x, x}; return r; }
INLINE wide wide_of(int64_t x) { HALVES(wide, twice((double)x), twice((double)x)); }
INLINE mask mask_of(int holds) { return narrow_of(holds ? -1 : 0); }
INLINE narrow load_narrow(const int32_t *p) { narrow x; memcpy(&x, p, sizeof x); return x; }
INLINE two_doubles load_two(const double *p) { two_doubles x; memcpy(&x, p, sizeof x); return x; }
INLINE wide load_wide(const wide_word *p) { HALVES(wide, load_two(p), load_two(p + 2)); }
INLINE void store_narrow(int32_t *p, narrow x) { memcpy(p, &x, sizeof x); }
INLINE void store_two(double *p, two_doubles x) { memcpy(p, &x, sizeof x); }
INLINE void store_wide(wide_word *p, wide x) { store_two(p, x.low), store_two(p + 2, x.high); }

INLINE void prefetch(const void *start, size_t bytes) {
    for (size_t i = 0; i < bytes; i += 64) __builtin_prefetch((const char *)start + i, 0, 2);
}

INLINE mask both(mask a, mask b) { return a & b; }
INLINE mask either(mask a, mask b) { return a | b; }
INLINE mask opposite(mask a) { return ~a; }
INLINE int anywhere(mask a) { return ANY_SET(a) != 0; }
INLINE mask first_lanes(int count) {
    const narrow lanes = {0, 1, 2, 3};
    return narrow_of(count) > lanes;
}

#define WRAPPING(op) (narrow)((unsigned_narrow)a op(unsigned_narrow) b)
INLINE narrow add_narrow(narrow a, narrow b) { return WRAPPING(+); }
INLINE narrow sub_narrow(narrow a, narrow b) { return WRAPPING(-); }
INLINE narrow mul_narrow(narrow a, narrow b) { return WRAPPING(*); }
INLINE narrow minimum_narrow(narrow a, narrow b) { return SMALLER(a, b); }
INLINE narrow maximum_narrow(narrow a, narrow b) { return LARGER(a, b); }
INLINE narrow magnitude_narrow(narrow a) { return (narrow)MAGNITUDE(a); }
INLINE mask more_narrow(narrow a, narrow b) { return a > b; }
INLINE mask equal_narrow(narrow a, narrow b) { return a == b; }
INLINE narrow where_narrow(mask m, narrow a, narrow b) { return (m & a) | (~m & b); }
INLINE narrow shrink_unsigned(narrow a, int bits) { return (narrow)((unsigned_narrow)a >> bits); }
/* A negative number gains 2^bits - 1, so that it rounds toward zero. */
INLINE narrow shrink_narrow(narrow a, int bits) {
    return bits ? add_narrow(a, shrink_unsigned(a >> 31, 32 - bits)) >> bits : a;
}

INLINE products product(narrow a, narrow b) {
    HALVES(products, PRODUCT_LOW(a, b), PRODUCT_HIGH(a, b));
}
INLINE products add_products(products a, products b) {
    HALVES(products, a.low + b.low, a.high + b.high);
}
INLINE narrow lower_words(two_words low, two_words high) {
    return SHUFFLE((narrow)low, (narrow)high, 0, 2, 4, 6);
}
INLINE narrow shrink_unsigned_products(products p, int bits) {
    if (bits >= 32) return SHUFFLE((narrow)p.low, (narrow)p.high, 1, 3, 5, 7) >> (bits - 32);
    return lower_words(p.low >> bits, p.high >> bits);
}
INLINE two_words toward_zero(two_words p, int bits) {
    return bits ? p + ((two_words)((two_integers)p < 0) >> (64 - bits)) : p;
}
INLINE narrow shrink_products(products p, int bits) {
    p.low = toward_zero(p.low, bits);
    p.high = toward_zero(p.high, bits);
    return shrink_unsigned_products(p, bits);
}
INLINE narrow scale_unsigned(narrow a, narrow b, int bits) {
    return shrink_unsigned_products(product(a, b), bits);
}
INLINE narrow scale_narrow(narrow a, narrow b, int bits) { return shrink_products(product(a, b), bits); }

#define EACH(op) HALVES(wide, a.low op b.low, a.high op b.high)
#define COMPARE(op) lower_words((two_words)(a.low op b.low), (two_words)(a.high op b.high))
INLINE wide widened(narrow a) { HALVES(wide, TO_DOUBLES(a), TO_DOUBLES(upper_half(a))); }
INLINE narrow narrowed(wide a) { return TO_NARROW(a.low, a.high); }
INLINE wide add_wide(wide a, wide b) { EACH(+); }
INLINE wide sub_wide(wide a, wide b) { EACH(-); }
INLINE wide mul_wide(wide a, wide b) { EACH(*); }
INLINE wide quotient(wide a, wide b) { EACH(/); }
INLINE wide minimum_wide(wide a, wide b) {
    HALVES(wide, SMALLER_DOUBLES(a.low, b.low), SMALLER_DOUBLES(a.high, b.high));
}
INLINE wide maximum_wide(wide a, wide b) {
    HALVES(wide, LARGER_DOUBLES(a.low, b.low), LARGER_DOUBLES(a.high, b.high));
}
INLINE mask more_wide(wide a, wide b) { return COMPARE(>); }
INLINE mask equal_wide(wide a, wide b) { return COMPARE(==); }
INLINE wide where_wide(mask m, wide a, wide b) {
    HALVES(wide, where_narrow(SHUFFLE(m, m, 0, 0, 1, 1), (narrow)a.low, (narrow)b.low),
           where_narrow(SHUFFLE(m, m, 2, 2, 3, 3), (narrow)a.high, (narrow)b.high));
}
INLINE wide fraction(wide a, wide factor, int bits) {
    return mul_wide(a, quotient(factor, wide_of((int64_t)1 << bits)));
}
INLINE wide truncated(wide a) { HALVES(wide, TRUNCATED(a.low), TRUNCATED(a.high)); }
INLINE wide shrink_wide(wide a, wide factor, int bits) { return truncated(fraction(a, factor, bits)); }
INLINE narrow shrink_to_narrow(wide a, wide factor, int bits) {
    return narrowed(fraction(a, factor, bits));
}
INLINE narrow divide(wide a, wide b) { return narrowed(quotient(a, b)); }
INLINE wide square_root(wide a) { HALVES(wide, SQUARE_ROOT(a.low), SQUARE_ROOT(a.high)); }
INLINE narrow root(wide a) { return narrowed(square_root(a)); }

/* a * part - guess * whole, exactly, if that is small. */
#if defined(__aarch64__)
INLINE two_doubles remainder_of(two_doubles a, two_doubles part, two_doubles guess, two_doubles whole) {
    const two_doubles rough = a * part;
    return vfmsq_f64(rough, guess, whole) - vfmsq_f64(rough, a, part);
}
#else
/* With no fused product, it is found in 64-bit words, which may wrap. The bits of the doubles from
   2^52 to 2^53 count in ones, so integers pass to and fro by way of those. */
#define COUNTING 4503599627370496.0
INLINE two_words words_of(two_doubles a) {
    return (two_words)(a + COUNTING) - (two_words)twice(COUNTING);
}
INLINE two_words words_of_any(two_doubles a) {
    const two_words large = (two_words)(a >= COUNTING);
    return words_of(a - (two_doubles)(large & (two_words)twice(COUNTING))) - (large << 52);
}
INLINE two_doubles remainder_of(two_doubles a, two_doubles part, two_doubles guess, two_doubles whole) {
    const two_doubles middle = twice(1.5 * COUNTING);
    const two_words rest = words_of_any(a) * words_of_any(part) - words_of(guess) * words_of(whole);
    return (two_doubles)(rest + (two_words)middle) - middle;
}
#endif

/* A guess that is off by one at most, mended by its exact remainder. */
INLINE two_doubles half_portion(two_doubles a, two_doubles part, two_doubles whole) {
    const two_doubles guess = (two_doubles)TRUNCATED(a * part / whole);
    const two_doubles rest = remainder_of(a, part, guess, whole);
    const two_words one = (two_words)twice(1);
    const two_words up = (two_words)(rest >= whole) & one, down = (two_words)(rest < 0) & one;
    return guess + ((two_doubles)up - (two_doubles)down);
}
INLINE wide portion(wide a, wide part, wide whole) {
    HALVES(wide, half_portion(a.low, part.low, whole.low), half_portion(a.high, part.high, whole.high));
}

INLINE narrow activated(narrow sum, int shift, int top) {
    return minimum_narrow(maximum_narrow(sum >> shift, narrow_of(0)), narrow_of(top));
}
INLINE pair activated_pair(narrow a, narrow b, int shift, int top) {
    return paired(activated(a, shift, top), activated(b, shift, top));
}
