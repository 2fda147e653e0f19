/* Eight cells at a time, with AVX2. Narrow values and the network are integer vectors. AVX2 can
   neither multiply nor divide 64-bit integers, so wide values are integers held in doubles, which
   is exact below 2^53. */

#define LANES 8
typedef __m256i narrow, mask, pair;
typedef struct { __m256d low, high; } wide;
typedef double wide_word;

#define HALVES(low_half, high_half) wide r; r.low = (low_half); r.high = (high_half); return r
#define EACH(op) HALVES(op(a.low, b.low), op(a.high, b.high))
#define TOWARD_ZERO (_MM_FROUND_TO_ZERO | _MM_FROUND_NO_EXC)
#define COMPARE(relation) \
    joined(_mm256_cmp_pd(a.low, b.low, relation), _mm256_cmp_pd(a.high, b.high, relation))

INLINE narrow narrow_of(int32_t x) { return _mm256_set1_epi32(x); }
INLINE wide wide_of(int64_t x) { HALVES(_mm256_set1_pd((double)x), _mm256_set1_pd((double)x)); }
INLINE mask mask_of(int holds) { return narrow_of(holds ? -1 : 0); }
INLINE narrow load_narrow(const int32_t *p) { return _mm256_loadu_si256((const __m256i *)p); }
INLINE wide load_wide(const wide_word *p) { HALVES(_mm256_loadu_pd(p), _mm256_loadu_pd(p + 4)); }
INLINE void store_narrow(int32_t *p, narrow x) { _mm256_storeu_si256((__m256i *)p, x); }
INLINE void store_wide(wide_word *p, wide x) {
    _mm256_storeu_pd(p, x.low);
    _mm256_storeu_pd(p + 4, x.high);
}

INLINE void prefetch(const void *start, size_t bytes) {
    for (size_t i = 0; i < bytes; i += 64) _mm_prefetch((const char *)start + i, _MM_HINT_T1);
}

INLINE mask both(mask a, mask b) { return _mm256_and_si256(a, b); }
INLINE mask either(mask a, mask b) { return _mm256_or_si256(a, b); }
INLINE mask opposite(mask a) { return _mm256_xor_si256(a, mask_of(1)); }
INLINE int anywhere(mask a) { return _mm256_movemask_ps(_mm256_castsi256_ps(a)); }
INLINE mask first_lanes(int count) {
    return _mm256_cmpgt_epi32(narrow_of(count), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7));
}

INLINE narrow add_narrow(narrow a, narrow b) { return _mm256_add_epi32(a, b); }
INLINE narrow sub_narrow(narrow a, narrow b) { return _mm256_sub_epi32(a, b); }
INLINE narrow mul_narrow(narrow a, narrow b) { return _mm256_mullo_epi32(a, b); }
INLINE narrow minimum_narrow(narrow a, narrow b) { return _mm256_min_epi32(a, b); }
INLINE narrow maximum_narrow(narrow a, narrow b) { return _mm256_max_epi32(a, b); }
INLINE narrow magnitude_narrow(narrow a) { return _mm256_abs_epi32(a); }
INLINE mask more_narrow(narrow a, narrow b) { return _mm256_cmpgt_epi32(a, b); }
INLINE mask equal_narrow(narrow a, narrow b) { return _mm256_cmpeq_epi32(a, b); }
INLINE narrow where_narrow(mask m, narrow a, narrow b) {
    const __m256 yes = _mm256_castsi256_ps(a), no = _mm256_castsi256_ps(b);
    return _mm256_castps_si256(_mm256_blendv_ps(no, yes, _mm256_castsi256_ps(m)));
}
INLINE narrow shrink_unsigned(narrow a, int bits) { return _mm256_srli_epi32(a, bits); }
INLINE narrow shrink_narrow(narrow a, int bits) {
    return _mm256_sign_epi32(shrink_unsigned(magnitude_narrow(a), bits), a);
}
/* From the 64-bit products of the even lanes, and of the odd ones. */
INLINE narrow scale_unsigned(narrow a, narrow b, int bits) {
    const __m256i even = _mm256_mul_epu32(a, b);
    const __m256i odd = _mm256_mul_epu32(_mm256_srli_epi64(a, 32), _mm256_srli_epi64(b, 32));
    const __m256i high = bits > 32 ? _mm256_srli_epi64(odd, bits - 32)
                                   : _mm256_slli_epi64(odd, 32 - bits);
    return _mm256_blend_epi32(_mm256_srli_epi64(even, bits), high, 0xAA);
}
INLINE narrow scale_narrow(narrow a, narrow b, int bits) {
    const narrow size = scale_unsigned(magnitude_narrow(a), magnitude_narrow(b), bits);
    return _mm256_sign_epi32(_mm256_sign_epi32(size, a), b);
}

/* Sums of products of narrow values stay in 64-bit integers, as the even lanes and the odd. */
typedef struct { __m256i even, odd; } products;

INLINE products product(narrow a, narrow b) {
    products p;
    p.even = _mm256_mul_epi32(a, b);
    p.odd = _mm256_mul_epi32(_mm256_srli_epi64(a, 32), _mm256_srli_epi64(b, 32));
    return p;
}
INLINE products add_products(products a, products b) {
    a.even = _mm256_add_epi64(a.even, b.even);
    a.odd = _mm256_add_epi64(a.odd, b.odd);
    return a;
}
INLINE narrow shrink_unsigned_products(products p, int bits) {
    const __m256i high = _mm256_slli_epi64(p.odd, 32 - bits);
    return _mm256_blend_epi32(_mm256_srli_epi64(p.even, bits), high, 0xAA);
}
/* A negative number gains 2^bits - 1, so that it rounds toward zero. */
INLINE narrow shrink_products(products p, int bits) {
    products gain;
    gain.even = _mm256_srli_epi64(_mm256_cmpgt_epi64(narrow_of(0), p.even), 64 - bits);
    gain.odd = _mm256_srli_epi64(_mm256_cmpgt_epi64(narrow_of(0), p.odd), 64 - bits);
    return shrink_unsigned_products(add_products(p, gain), bits);
}

INLINE wide widened(narrow a) {
    HALVES(_mm256_cvtepi32_pd(_mm256_castsi256_si128(a)),
           _mm256_cvtepi32_pd(_mm256_extracti128_si256(a, 1)));
}
INLINE narrow narrowed(wide a) {
    const __m256i low = _mm256_castsi128_si256(_mm256_cvttpd_epi32(a.low));
    return _mm256_inserti128_si256(low, _mm256_cvttpd_epi32(a.high), 1);
}
INLINE mask joined(__m256d low, __m256d high) {
    const __m256 woven = _mm256_shuffle_ps(_mm256_castpd_ps(low), _mm256_castpd_ps(high), 0x88);
    return _mm256_permute4x64_epi64(_mm256_castps_si256(woven), 0xD8);
}
INLINE wide add_wide(wide a, wide b) { EACH(_mm256_add_pd); }
INLINE wide sub_wide(wide a, wide b) { EACH(_mm256_sub_pd); }
INLINE wide mul_wide(wide a, wide b) { EACH(_mm256_mul_pd); }
INLINE wide quotient(wide a, wide b) { EACH(_mm256_div_pd); }
INLINE wide minimum_wide(wide a, wide b) { EACH(_mm256_min_pd); }
INLINE wide maximum_wide(wide a, wide b) { EACH(_mm256_max_pd); }
INLINE mask more_wide(wide a, wide b) { return COMPARE(_CMP_GT_OQ); }
INLINE mask equal_wide(wide a, wide b) { return COMPARE(_CMP_EQ_OQ); }
INLINE wide where_wide(mask m, wide a, wide b) {
    const __m256i low = _mm256_cvtepi32_epi64(_mm256_castsi256_si128(m));
    const __m256i high = _mm256_cvtepi32_epi64(_mm256_extracti128_si256(m, 1));
    HALVES(_mm256_blendv_pd(b.low, a.low, _mm256_castsi256_pd(low)),
           _mm256_blendv_pd(b.high, a.high, _mm256_castsi256_pd(high)));
}
INLINE wide fraction(wide a, wide factor, int bits) {
    return mul_wide(a, quotient(factor, wide_of((int64_t)1 << bits)));
}
INLINE wide shrink_wide(wide a, wide factor, int bits) {
    const wide exact = fraction(a, factor, bits);
    HALVES(_mm256_round_pd(exact.low, TOWARD_ZERO), _mm256_round_pd(exact.high, TOWARD_ZERO));
}
INLINE narrow shrink_to_narrow(wide a, wide factor, int bits) {
    return narrowed(fraction(a, factor, bits));
}
INLINE narrow divide(wide a, wide b) { return narrowed(quotient(a, b)); }
INLINE narrow root(wide a) {
    a.low = _mm256_sqrt_pd(a.low);
    a.high = _mm256_sqrt_pd(a.high);
    return narrowed(a);
}

/* A guess that is off by one at most, mended by its exact remainder. */
INLINE __m256d half_portion(__m256d a, __m256d part, __m256d whole) {
    const __m256d product = _mm256_mul_pd(a, part), one = _mm256_set1_pd(1);
    const __m256d lost = _mm256_fmsub_pd(a, part, product);
    const __m256d guess = _mm256_round_pd(_mm256_div_pd(product, whole), TOWARD_ZERO);
    const __m256d rest = _mm256_add_pd(_mm256_fnmadd_pd(guess, whole, product), lost);
    const __m256d up = _mm256_and_pd(_mm256_cmp_pd(rest, whole, _CMP_GE_OQ), one);
    const __m256d down = _mm256_and_pd(_mm256_cmp_pd(rest, _mm256_setzero_pd(), _CMP_LT_OQ), one);
    return _mm256_add_pd(guess, _mm256_sub_pd(up, down));
}
INLINE wide portion(wide a, wide part, wide whole) {
    HALVES(half_portion(a.low, part.low, whole.low), half_portion(a.high, part.high, whole.high));
}

/* The network takes two 16-bit inputs in each lane, and multiplies and adds both at once. */
INLINE pair paired(narrow a, narrow b) {
    return _mm256_blend_epi16(a, _mm256_slli_epi32(b, 16), 0xAA);
}
INLINE narrow weighed(pair x, const int16_t *weights) {
    int32_t two;
    memcpy(&two, weights, sizeof two);
    return _mm256_madd_epi16(x, narrow_of(two));
}
INLINE narrow activated(narrow sum, int shift, int top) {
    const narrow rounded = _mm256_srai_epi32(sum, shift);
    return minimum_narrow(maximum_narrow(rounded, narrow_of(0)), narrow_of(top));
}
INLINE pair activated_pair(narrow a, narrow b, int shift, int top) {
    const __m256i weave = _mm256_setr_epi8(0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15,
                                           0, 1, 8, 9, 2, 3, 10, 11, 4, 5, 12, 13, 6, 7, 14, 15);
    const pair two = _mm256_packus_epi32(_mm256_srai_epi32(a, shift), _mm256_srai_epi32(b, shift));
    return _mm256_shuffle_epi8(_mm256_min_epu16(two, _mm256_set1_epi16((short)top)), weave);
}
