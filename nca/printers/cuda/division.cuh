// division.wgsl again, for GPUs whose doubles are quick. A double holds every wide value exactly, and
// so does the remainder that one fused multiply and add gives.
const double WHOLE = 4503599627370496.0;  // adding 2^52 rounds to a whole number, in the low bits

// To 43 bits: a float's, and one step of Newton's.
double reciprocal(vec2u b) {
    const double guess = 1.0f / f32(b.value());
    return fma(guess, fma(-guess, double(b.value()), 1.0), guess);
}

// The nearest whole number plus WHOLE, and the remainder that it leaves: that number, rounded down.
u64 rounded_down(double nearest, double rest) {
    return __double_as_longlong(nearest) - __double_as_longlong(WHOLE) + (__double_as_longlong(rest) >> 63);
}

i32 divide_unsigned(vec2u a, vec2u b) {
    const double size = fabs(double(a.value())), nearest = fma(size, reciprocal(b), WHOLE);
    return i32(rounded_down(nearest, fma(WHOLE - nearest, double(b.value()), size)));
}

i32 divide(vec2u a, vec2u b) { return a.value() < 0 ? -divide_unsigned(a, b) : divide_unsigned(a, b); }

i32 root(vec2u a) { return i32(sqrt(double(a.value()))); }

// The product is high + low exactly. The first guess is within 2^10, and the second is the nearest.
vec2u portion(vec2u a, vec2u part, vec2u whole) {
    const double x = a.value(), y = part.value(), z = whole.value(), per = reciprocal(whole);
    const double high = x * y, low = fma(x, y, -high), guess = fma(high, per, WHOLE);
    const double nearest = fma(fma(WHOLE - guess, z, high) + low, per, guess);
    return rounded_down(nearest, fma(WHOLE - nearest, z, high) + low);
}

vec2u portion_of_power(vec2u a, vec2u part, i32 bits) {
    return a.bits() * part.bits() >> bits | __umul64hi(a.bits(), part.bits()) << (64 - bits);
}
