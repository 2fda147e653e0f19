// Shaders have no 64-bit integers, so a wide value is two words: x is the low one, y the high.

fn product(a: u32, b: u32) -> vec2u {
    let first: u32 = (a >> 16u) * (b & 65535u) + (((a & 65535u) * (b & 65535u)) >> 16u);
    let second: u32 = (a & 65535u) * (b >> 16u) + (first & 65535u);
    return vec2u(a * b, (a >> 16u) * (b >> 16u) + (first >> 16u) + (second >> 16u));
}

fn widened(a: i32) -> vec2u {
    return vec2u(u32(a), u32(a >> 31u));
}

fn narrowed(a: vec2u) -> i32 {
    return i32(a.x);
}

fn add_wide(a: vec2u, b: vec2u) -> vec2u {
    let low: u32 = a.x + b.x;
    return vec2u(low, a.y + b.y + u32(low < a.x));
}

fn sub_wide(a: vec2u, b: vec2u) -> vec2u {
    return vec2u(a.x - b.x, a.y - b.y - u32(a.x < b.x));
}

fn mul_wide(a: vec2u, b: vec2u) -> vec2u {
    let low: vec2u = product(a.x, b.x);
    return vec2u(low.x, low.y + a.x * b.y + a.y * b.x);
}

fn less_wide(a: vec2u, b: vec2u) -> bool {
    return i32(sub_wide(a, b).y) < 0i;
}

fn more_wide(a: vec2u, b: vec2u) -> bool {
    return less_wide(b, a);
}

fn at_least_wide(a: vec2u, b: vec2u) -> bool {
    return !less_wide(a, b);
}

fn equal_wide(a: vec2u, b: vec2u) -> bool {
    return ((a.x ^ b.x) | (a.y ^ b.y)) == 0u;
}

fn minimum_wide(a: vec2u, b: vec2u) -> vec2u {
    return select(b, a, less_wide(a, b));
}

fn maximum_wide(a: vec2u, b: vec2u) -> vec2u {
    return select(a, b, less_wide(a, b));
}

fn magnitude_wide(a: vec2u) -> vec2u {
    return select(a, sub_wide(vec2u(0u, 0u), a), i32(a.y) < 0i);
}

// The low word of a >> bits, for bits from 0 to 63.
fn word_from(a: vec2u, bits: i32) -> u32 {
    let n: u32 = u32(bits) & 31u;
    return select((a.x >> n) | ((a.y << 1u) << (31u - n)), u32(i32(a.y) >> n), bits > 31i);
}

// a / 2^bits, rounded toward zero: a negative number gains 2^bits - 1 before it is shifted.
fn shrunk(a: vec2u, bits: i32) -> vec2u {
    let negative: u32 = u32(i32(a.y) >> 31u);
    let ones: u32 = (1u << (u32(bits) & 31u)) - 1u;
    let gain: vec2u = select(vec2u(ones, 0u), vec2u(4294967295u, ones), bits > 31i);
    let b: vec2u = add_wide(a, vec2u(gain.x & negative, gain.y & negative));
    return vec2u(word_from(b, bits), u32(i32(b.y) >> u32(min(bits, 31i))));
}

fn shrink_narrow(a: i32, bits: i32) -> i32 {
    return (a + ((a >> 31u) & ((1i << u32(bits)) - 1i))) >> u32(bits);
}

fn scale_unsigned(a: i32, b: i32, bits: i32) -> i32 {
    return i32(word_from(product(u32(a), u32(b)), bits));
}

fn scale_narrow(a: i32, b: i32, bits: i32) -> i32 {
    let size: i32 = scale_unsigned(abs(a), abs(b), bits);
    return select(size, -size, (a ^ b) < 0i);
}
