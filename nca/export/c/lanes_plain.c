/* One cell at a time, for any processor. Sums and products wrap, as they do in a vector. */

#define LANES 1
typedef int32_t narrow, mask;
typedef int64_t wide, wide_word;
typedef struct { narrow first, second; } pair;

INLINE narrow narrow_of(int32_t x) { return x; }
INLINE wide wide_of(int64_t x) { return x; }
INLINE mask mask_of(int holds) { return holds != 0; }
INLINE narrow load_narrow(const int32_t *p) { return *p; }
INLINE wide load_wide(const wide_word *p) { return *p; }
INLINE void store_narrow(int32_t *p, narrow x) { *p = x; }
INLINE void store_wide(wide_word *p, wide x) { *p = x; }

INLINE void prefetch(const void *start, size_t bytes) { (void)start, (void)bytes; }

INLINE mask both(mask a, mask b) { return a & b; }
INLINE mask either(mask a, mask b) { return a | b; }
INLINE mask opposite(mask a) { return !a; }
INLINE int anywhere(mask a) { return a; }
INLINE mask first_lanes(int count) { return count > 0; }

INLINE narrow add_narrow(narrow a, narrow b) { return (narrow)((uint32_t)a + (uint32_t)b); }
INLINE narrow sub_narrow(narrow a, narrow b) { return (narrow)((uint32_t)a - (uint32_t)b); }
INLINE narrow mul_narrow(narrow a, narrow b) { return (narrow)((uint32_t)a * (uint32_t)b); }
INLINE narrow minimum_narrow(narrow a, narrow b) { return a < b ? a : b; }
INLINE narrow maximum_narrow(narrow a, narrow b) { return a > b ? a : b; }
INLINE narrow magnitude_narrow(narrow a) { return a < 0 ? sub_narrow(0, a) : a; }
INLINE mask more_narrow(narrow a, narrow b) { return a > b; }
INLINE mask equal_narrow(narrow a, narrow b) { return a == b; }
INLINE narrow where_narrow(mask m, narrow a, narrow b) { return m ? a : b; }
INLINE narrow shrink_unsigned(narrow a, int bits) { return (narrow)((uint32_t)a >> bits); }
INLINE narrow shrink_narrow(narrow a, int bits) { return (narrow)(a / ((int64_t)1 << bits)); }
INLINE narrow scale_unsigned(narrow a, narrow b, int bits) {
    return (narrow)((uint64_t)(uint32_t)a * (uint32_t)b >> bits);
}
INLINE narrow scale_narrow(narrow a, narrow b, int bits) {
    return (narrow)((int64_t)a * b / ((int64_t)1 << bits));
}

typedef int64_t products;
INLINE products product(narrow a, narrow b) { return (int64_t)a * b; }
INLINE products add_products(products a, products b) { return a + b; }
INLINE narrow shrink_unsigned_products(products p, int bits) { return (narrow)(p >> bits); }
INLINE narrow shrink_products(products p, int bits) { return (narrow)(p / ((int64_t)1 << bits)); }

INLINE wide widened(narrow a) { return a; }
INLINE narrow narrowed(wide a) { return (narrow)a; }
INLINE wide add_wide(wide a, wide b) { return (wide)((uint64_t)a + (uint64_t)b); }
INLINE wide sub_wide(wide a, wide b) { return (wide)((uint64_t)a - (uint64_t)b); }
INLINE wide mul_wide(wide a, wide b) { return (wide)((uint64_t)a * (uint64_t)b); }
INLINE wide minimum_wide(wide a, wide b) { return a < b ? a : b; }
INLINE wide maximum_wide(wide a, wide b) { return a > b ? a : b; }
INLINE mask more_wide(wide a, wide b) { return a > b; }
INLINE mask equal_wide(wide a, wide b) { return a == b; }
INLINE wide where_wide(mask m, wide a, wide b) { return m ? a : b; }
INLINE wide shrink_wide(wide a, wide factor, int bits) {
    return mul_wide(a, factor) / ((int64_t)1 << bits);
}
INLINE narrow shrink_to_narrow(wide a, wide factor, int bits) {
    return narrowed(shrink_wide(a, factor, bits));
}
INLINE narrow divide(wide a, wide b) { return narrowed(a / b); }

/* Bit by bit, so that nothing needs the maths library. */
INLINE narrow root(wide a) {
    wide found = 0;
    for (wide bit = (wide)1 << 26; bit; bit >>= 1) found += (found + bit) * (found + bit) <= a ? bit : 0;
    return narrowed(found);
}

/* A guess that is off by one at most. Both products may wrap, but their difference is small. */
INLINE wide portion(wide a, wide part, wide whole) {
    const wide guess = (wide)((double)a * ((double)part / (double)whole));
    const wide rest = sub_wide(mul_wide(a, part), mul_wide(guess, whole));
    return guess + (rest >= whole) - (rest < 0);
}

INLINE pair paired(narrow a, narrow b) {
    pair two;
    two.first = a;
    two.second = b;
    return two;
}
INLINE narrow weighed(pair x, const int16_t *weights) {
    return x.first * weights[0] + x.second * weights[1];
}
INLINE narrow activated(narrow sum, int shift, int top) {
    return minimum_narrow(maximum_narrow(sum, 0) >> shift, top);
}
INLINE pair activated_pair(narrow a, narrow b, int shift, int top) {
    return paired(activated(a, shift, top), activated(b, shift, top));
}
