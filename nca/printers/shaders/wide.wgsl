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

// Division guesses in floats, and keeps its remainder in integers. Each guess is made too small by
// 2^-19, which is more than any GPU's rounding adds, so each finds 18 more bits of the quotient and
// the result does not depend on how floats round.
const WORD: f32 = 4294967296.0f;
const SHORT: f32 = 0.999998093f;

fn float_of(a: vec2u) -> f32 {
    return f32(a.y) * WORD + f32(a.x);
}

fn divide(a: vec2u, b: vec2u) -> i32 {
    let per: f32 = SHORT / float_of(b);
    let size: vec2u = magnitude_wide(a);
    let first: u32 = u32(float_of(size) * per);
    let rest: vec2u = sub_wide(size, mul_wide(vec2u(first, 0u), b));
    let second: u32 = u32(float_of(rest) * per);
    let last: bool = at_least_wide(sub_wide(rest, mul_wide(vec2u(second, 0u), b)), b);
    let found: i32 = i32(first + second + u32(last));
    return select(found, -found, i32(a.y) < 0i);
}

// A guess in floats is within 2^-19 of the root, and one step of Newton's is then at most 1 over.
fn root(a: vec2u) -> i32 {
    let guess: i32 = i32(sqrt(float_of(a))) + 1i;
    let found: u32 = u32(guess + divide(a, widened(guess))) >> 1u;
    return i32(found) - i32(more_wide(product(found, found), a));
}

// The low three words of a product.
fn long_product(a: vec2u, b: vec2u) -> vec3u {
    let low: vec2u = product(a.x, b.x);
    let across: vec2u = add_wide(product(a.x, b.y), product(a.y, b.x));
    let high: vec2u = add_wide(across, vec2u(low.y, a.y * b.y));
    return vec3u(low.x, high.x, high.y);
}

// a * part / whole. The product may pass three words, but after the first guess the rest does not.
fn portion(a: vec2u, part: vec2u, whole: vec2u) -> vec2u {
    var found: vec2u = vec2u(0u, 0u);
    if ((part.x | part.y) != 0u) {
        let per: f32 = SHORT / float_of(whole);
        var rest: vec3u = long_product(a, part);
        var guess: f32 = float_of(a) * float_of(part) * per;
        for (var turn: i32 = 0i; turn < 3i && guess >= 1.0f; turn++) {
            let high: u32 = u32(guess * (1.0f / WORD));
            let gain: vec2u = vec2u(u32(guess - f32(high) * WORD), high);
            let used: vec3u = long_product(gain, whole);
            let upper: vec2u = sub_wide(sub_wide(rest.yz, used.yz), vec2u(u32(rest.x < used.x), 0u));
            rest = vec3u(rest.x - used.x, upper.x, upper.y);
            found = add_wide(found, gain);
            guess = (float_of(upper) * WORD + f32(rest.x)) * per;
        }
        found = add_wide(found, vec2u(u32(at_least_wide(rest.xy, whole)), 0u));
    }
    return found;
}

fn portion_of_power(a: vec2u, part: vec2u, bits: i32) -> vec2u {
    let whole: vec3u = long_product(a, part);
    return vec2u(word_from(whole.xy, bits), word_from(whole.yz, bits));
}
