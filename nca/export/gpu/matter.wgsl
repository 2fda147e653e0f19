// What a cell holds, and what it can take. A phase goes by its level: a solid lets in those up to
// its own.
const GAS: u32 = ${gas}u;
const POWDER: u32 = ${powder}u;
const WHOLE_CELL: i32 = ${full}i;
const END: u32 = 2u + CHANNELS;

// For each plane up to the last channel.
var<private> levels: array<u32, $planes> = array($levels);
var<private> capacities: array<u32, $planes> = array($capacities);

fn amount_in(plane: u32, cell: u32) -> i32 {
    return i32(state[word_at(plane, cell)]);
}

fn add_amount(plane: u32, cell: u32, quanta: i32) {
    state[word_at(plane, cell)] += u32(quanta);
}

fn energy_in(cell: u32) -> vec2u {
    return vec2u(state[word_at(PLANES - 2u, cell)], state[word_at(PLANES - 1u, cell)]);
}

fn add_energy(cell: u32, more: vec2u) {
    let energy: vec2u = add_wide(energy_in(cell), more);
    state[word_at(PLANES - 2u, cell)] = energy.x;
    state[word_at(PLANES - 1u, cell)] = energy.y;
}

fn negated(a: vec2u) -> vec2u {
    return sub_wide(vec2u(0u, 0u), a);
}

fn capacity_of(plane: u32, quanta: i32) -> vec2u {
    return product(u32(quanta), capacities[plane]);
}

fn solid_capacity(cell: u32) -> vec2u {
    return product(state[word_at(1u, cell)], u32(numbers[${solids}u + state[cell]].$capacity));
}

fn capacity_in(cell: u32) -> vec2u {
    var capacity: vec2u = solid_capacity(cell);
    for (var plane: u32 = 2u; plane < END; plane++) {
        capacity = add_wide(capacity, capacity_of(plane, amount_in(plane, cell)));
    }
    return capacity;
}

// The quanta of gas, or else of liquid and powder.
fn held_in(cell: u32, is_gas: bool) -> i32 {
    var held: i32 = 0i;
    for (var plane: u32 = 2u; plane < END; plane++) {
        held += select(0i, amount_in(plane, cell), (levels[plane] == GAS) == is_gas);
    }
    return held;
}

fn lets_in(solid: u32, level: u32) -> bool {
    return u32(numbers[${solids}u + solid].$admits) >= level;
}

fn space_in(cell: u32, level: u32) -> i32 {
    let space: i32 = select(${max_fill}i, ${max_gas}i, level == GAS) - held_in(cell, level == GAS);
    return select(0i, max(space, 0i), lets_in(state[cell], level));
}

// quanta * part / whole, rounded down.
fn share_of(quanta: i32, part: i32, whole: i32) -> i32 {
    return divide(product(u32(quanta), u32(part)), widened(whole));
}

// capacity * kelvin / 1024 as Python has it, where the product is rounded to a double, and that to
// the nearest integer. `kelvin` is the two words of a double, from 1 to 8,191.
fn energy_at(capacity: vec2u, kelvin: vec2u) -> vec2u {
    let a: vec2u = mul_wide(capacity, vec2u(4u << ((kelvin.y >> 20u) - 1023u), 0u));
    let b: vec2u = vec2u(kelvin.x, (kelvin.y & 1048575u) | 1048576u);
    // Of the product's four words, the upper two are the integer, and the lower its fraction.
    let low: vec2u = product(a.x, b.x);
    let first: vec2u = add_wide(product(a.y, b.x), vec2u(low.y, 0u));
    let second: vec2u = add_wide(product(a.x, b.y), vec2u(first.x, 0u));
    let whole: vec2u = add_wide(add_wide(product(a.y, b.y), vec2u(first.y, 0u)), vec2u(second.y, 0u));
    let past_half: vec2u = vec2u(low.x, second.x ^ 2147483648u);
    // It is a tie if a double of that size cannot tell the fraction from a half.
    var ones: u32 = select(whole.x, whole.y, whole.y != 0u);
    for (var bits: u32 = 1u; bits < 32u; bits *= 2u) {
        ones |= ones >> bits;
    }
    let under_power: vec2u = select(vec2u(ones, 0u), vec2u(4294967295u, ones), whole.y != 0u);
    let last_place: vec2u = mul_wide(add_wide(under_power, vec2u(1u, 0u)), vec2u(1024u, 0u));
    let blur: vec2u = sub_wide(last_place, vec2u(whole.y >> 19u, 0u));
    let is_tie: bool = at_least_wide(blur, magnitude_wide(past_half));
    return add_wide(whole, vec2u(select(second.x >> 31u, whole.x & 1u, is_tie), 0u));
}
