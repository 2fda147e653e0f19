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

fn lower_words(a: vec3u) -> vec2u {
    return vec2u(a.x, a.y);
}

fn upper_words(a: vec3u) -> vec2u {
    return vec2u(a.y, a.z);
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
            let borrow: vec2u = vec2u(u32(rest.x < used.x), 0u);
            let upper: vec2u = sub_wide(sub_wide(upper_words(rest), upper_words(used)), borrow);
            rest = vec3u(rest.x - used.x, upper.x, upper.y);
            found = add_wide(found, gain);
            guess = (float_of(upper) * WORD + f32(rest.x)) * per;
        }
        found = add_wide(found, vec2u(u32(at_least_wide(lower_words(rest), whole)), 0u));
    }
    return found;
}

fn portion_of_power(a: vec2u, part: vec2u, bits: i32) -> vec2u {
    let whole: vec3u = long_product(a, part);
    return vec2u(word_from(lower_words(whole), bits), word_from(upper_words(whole), bits));
}
