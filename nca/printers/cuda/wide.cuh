// What the shaders' language has built in, and wide.wgsl again on the GPU's own 64-bit arithmetic.
typedef int i32;
typedef unsigned u32;
typedef float f32;
typedef long long i64;
typedef unsigned long long u64;

struct vec2u {
    u32 x, y;
    vec2u(u32 x, u32 y) : x(x), y(y) {}
    vec2u(u64 whole) : x(u32(whole)), y(u32(whole >> 32)) {}
    u64 bits() const { return u64(y) << 32 | x; }
    i64 value() const { return i64(bits()); }
};

struct vec3u {
    u32 x, y, z;
    vec3u(u32 x, u32 y, u32 z) : x(x), y(y), z(z) {}
};

struct vec4i { i32 x, y, z, w; };

template <class T> T select(T no, T yes, bool condition) { return condition ? yes : no; }

// Two single instructions that the compiler does not find by itself.
#ifdef __CUDACC_RTC__
i64 times(i32 a, i32 b) {
    i64 product;
    asm("mul.wide.s32 %0, %1, %2;" : "=l"(product) : "r"(a), "r"(b));
    return product;
}
f32 saturated(f32 sum, f32 weight, f32 x) {
    asm("fma.rn.sat.f32 %0, %1, %2, %0;" : "+f"(sum) : "f"(weight), "f"(x));
    return sum;
}
#else
i64 times(i32 a, i32 b) { return i64(a) * b; }
f32 saturated(f32 sum, f32 weight, f32 x) { return fminf(fmaxf(sum + weight * x, 0), 1); }
#endif

vec2u mul_narrows(vec2u a, vec2u b) { return u64(times(a.x, b.x)); }
vec2u product(u32 a, u32 b) { return u64(a) * b; }
vec2u widened(i32 a) { return u64(i64(a)); }
i32 narrowed(vec2u a) { return i32(a.x); }
vec2u add_wide(vec2u a, vec2u b) { return a.bits() + b.bits(); }
vec2u sub_wide(vec2u a, vec2u b) { return a.bits() - b.bits(); }
vec2u mul_wide(vec2u a, vec2u b) { return a.bits() * b.bits(); }
bool less_wide(vec2u a, vec2u b) { return a.value() < b.value(); }
bool more_wide(vec2u a, vec2u b) { return a.value() > b.value(); }
bool at_least_wide(vec2u a, vec2u b) { return a.value() >= b.value(); }
bool equal_wide(vec2u a, vec2u b) { return a.value() == b.value(); }
vec2u minimum_wide(vec2u a, vec2u b) { return less_wide(a, b) ? a.bits() : b.bits(); }
vec2u maximum_wide(vec2u a, vec2u b) { return less_wide(a, b) ? b.bits() : a.bits(); }
vec2u magnitude_wide(vec2u a) { return a.value() < 0 ? 0 - a.bits() : a.bits(); }
u32 word_from(vec2u a, i32 bits) { return u32(a.value() >> bits); }
vec2u shrunk(vec2u a, i32 bits) { return u64(a.value() / (i64(1) << bits)); }
i32 shrink_narrow(i32 a, i32 bits) { return bits < 31 ? a / (1 << bits) : 0; }
i32 scale_unsigned(i32 a, i32 b, i32 bits) { return i32(times(a, b) >> bits); }
vec2u shrunk_unsigned(vec2u a, i32 bits) { return a.bits() >> bits; }

// A product that is below zero, as `sign` is, gains 2^bits - 1 before it is shifted.
i32 scale_signed(i32 a, i32 b, i32 bits, i32 sign) {
    return i32((times(a, b) + (i64(sign >> 31) & ((i64(1) << bits) - 1))) >> bits);
}
i32 scale_narrow(i32 a, i32 b, i32 bits) { return scale_signed(a, b, bits, a ^ b); }

// A unit's sum counts in shares of `steps`, a power of two, so the last addition clamps it for free.
// Floats near `offset` lie one step apart, so adding that rounds it down to a whole step.
f32 stepped(f32 sum, f32 offset) { return __fadd_rd(sum, offset); }

f32 activation(f32 sum, f32 steps, f32 top) {
    const f32 offset = 8388608.0f / steps;
    return fminf(stepped(sum, offset), offset + top / steps) - offset;
}

i32 gate(f32 sum, f32 steps, i32 top) {
    const f32 offset = 8388608.0f / steps;
    const i32 found = __float_as_int(stepped(sum, offset)) - __float_as_int(offset);
    return top < steps ? min(found, top) : found;
}
