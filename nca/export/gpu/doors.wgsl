// Doors. One that closes pushes aside what its leaf shuts out, and stays open if that cannot move.

// Between ticks `scratch` is free. Its planes hold two sets of cells, each as a list and as every
// cell's place in that list, which needs no clearing; the cells that a search has reached, and
// the space in each; and the words of the cells that have been changed.
const SEEN: u32 = 0u;
const CHANGED: u32 = 1u;
const REACHED: u32 = 4u;
const SPACES: u32 = 5u;
const BEFORE: u32 = 6u;
var<private> sizes: array<u32, 2> = array(0u, 0u);
// What is being pushed aside stays in the doorway's planes, but its heat is here.
var<private> moving_energy: vec2u;

// Whether the cell is new to the set.
fn joins(list: u32, cell: u32) -> bool {
    let place: u32 = min(scratch[word_at(2u + list, cell)], cell_count() - 1u);
    let is_new: bool = place >= sizes[list] || scratch[word_at(list, place)] != cell;
    if (is_new) {
        scratch[word_at(2u + list, cell)] = sizes[list];
        scratch[word_at(list, sizes[list])] = cell;
        sizes[list] += 1u;
    }
    return is_new;
}

fn remember(cell: u32) {
    if (joins(CHANGED, cell)) {
        for (var plane: u32 = 0u; plane < PLANES; plane++) {
            scratch[word_at(BEFORE + plane, cell)] = state[word_at(plane, cell)];
        }
    }
}

fn undo() {
    for (var i: u32 = 0u; i < sizes[CHANGED] * PLANES; i++) {
        let cell: u32 = scratch[word_at(CHANGED, i / PLANES)];
        state[word_at(i % PLANES, cell)] = scratch[word_at(BEFORE + i % PLANES, cell)];
    }
}

// A phase's quanta in a cell, and their heat capacity.
fn phase_in(cell: u32, level: u32) -> vec3u {
    var quanta: i32 = 0i;
    var capacity: vec2u = vec2u(0u, 0u);
    for (var plane: u32 = 2u; plane < END; plane++) {
        let amount: i32 = select(0i, amount_in(plane, cell), levels[plane] == level);
        quanta += amount;
        capacity = add_wide(capacity, capacity_of(plane, amount));
    }
    return vec3u(u32(quanta), capacity.x, capacity.y);
}

// Quanta are cut from the running sum of the materials, so that they add up exactly.
fn give(doorway: u32, level: u32, cell: u32, space: u32, unfilled: vec2u) {
    let moving: vec3u = phase_in(doorway, level);
    var total: i32 = i32(moving.x);
    let rounded_up: vec2u = add_wide(product(moving.x, space), sub_wide(unfilled, vec2u(1u, 0u)));
    var share: i32 = min(divide(rounded_up, unfilled), i32(space));
    var part: vec2u = vec2u(0u, 0u);
    remember(cell);
    for (var plane: u32 = 2u; plane < END && total > 0i; plane++) {
        let amount: i32 = select(0i, amount_in(plane, doorway), levels[plane] == level);
        let quanta: i32 = share_of(amount, share, total);
        share -= quanta;
        total -= amount;
        part = add_wide(part, capacity_of(plane, quanta));
        add_amount(plane, doorway, -quanta);
        add_amount(plane, cell, quanta);
    }
    let energy: vec2u = portion(moving_energy, part, upper_words(moving));
    moving_energy = sub_wide(moving_energy, energy);
    add_energy(cell, energy);
}

// Shares it out among some reached cells, in proportion to their spaces.
fn deal(doorway: u32, level: u32, first: u32, end: u32) {
    var unfilled: vec2u = vec2u(0u, 0u);
    for (var a: u32 = first; a < end; a++) {
        unfilled = add_wide(unfilled, vec2u(scratch[word_at(SPACES, a)], 0u));
    }
    for (var i: u32 = first; i < end; i++) {
        let space: u32 = scratch[word_at(SPACES, i)];
        if (space != 0u) {
            give(doorway, level, scratch[word_at(REACHED, i)], space, unfilled);
        }
        unfilled = sub_wide(unfilled, vec2u(space, 0u));
    }
}

// Into the nearest free room, and then evenly into all within reach.
fn spread(doorway: u32, level: u32) {
    let width: u32 = u32(numbers[0].x);
    let height: u32 = u32(numbers[0].y);
    // What the cells so far could not take even at a slight squeeze. Gas gives way without end.
    var homeless: vec2u = vec2u(select(phase_in(doorway, level).x, 0u, level == GAS), 0u);
    var crowded: bool = level != GAS;
    var ring: u32 = 0u;
    var reached: u32 = 1u;
    sizes[SEEN] = 0u;
    joins(SEEN, doorway);
    scratch[word_at(REACHED, 0u)] = doorway;
    while (ring < reached && phase_in(doorway, level).x != 0u && reached <= select(${reach}u, ${farthest}u, crowded)) {
        let next: u32 = reached;
        for (var i: u32 = 4u * ring; i < 4u * next; i++) {
            let origin: u32 = scratch[word_at(REACHED, i / 4u)];
            // Down, left, right and up.
            let x: i32 = i32(origin % width) + i32(i % 4u == 2u) - i32(i % 4u == 1u);
            let y: i32 = i32(origin / width % height) + i32(i % 4u == 0u) - i32(i % 4u == 3u);
            let cell: u32 = select(doorway, cell_at(x, y, origin / width / height), on_map(x, y));
            let is_new: bool = joins(SEEN, cell);
            if (is_new && lets_in(state[cell], level)) {
                let dense: i32 = held_in(cell, false);
                let room: i32 = max(WHOLE_CELL - dense, 0i);
                let for_gas: i32 = share_of(space_in(cell, GAS), room, WHOLE_CELL);
                homeless = sub_wide(homeless, widened(${squeezed}i - dense));
                scratch[word_at(SPACES, reached)] = u32(select(room, for_gas, level == GAS));
                scratch[word_at(REACHED, reached)] = cell;
                reached++;
            }
        }
        crowded = level != GAS && more_wide(homeless, vec2u(0u, 0u));
        ring = next;
        deal(doorway, level, ring, reached);
    }
    if (ring < reached || !crowded) {
        for (var a: u32 = 1u; a < reached; a++) {
            scratch[word_at(SPACES, a)] = u32(space_in(scratch[word_at(REACHED, a)], level));
        }
        deal(doorway, level, 1u, reached);
    }
}

// Whether the doorway could be cleared for a leaf. If not, nothing has changed.
fn clears(doorway: u32, solid: u32) -> bool {
    var is_clear: bool = state[doorway] == 0u;
    sizes[CHANGED] = 0u;
    remember(doorway);
    for (var level: u32 = POWDER; level >= GAS && is_clear; level--) {
        let moving: vec3u = phase_in(doorway, level);
        if (moving.x != 0u && !lets_in(solid, level)) {
            moving_energy = portion(energy_in(doorway), upper_words(moving), capacity_in(doorway));
            add_energy(doorway, negated(moving_energy));
            spread(doorway, level);
            is_clear = phase_in(doorway, level).x == 0u;
        }
    }
    if (!is_clear) {
        undo();
    }
    return is_clear;
}

fn run_door(door: u32) {
    let cell: u32 = state[door];
    var now: u32 = door_is(door);
    if (now == CLOSED && state[door + 1u] == OPEN) {
        let energy: vec2u = portion(energy_in(cell), solid_capacity(cell), capacity_in(cell));
        state[door + 4u] = state[word_at(1u, cell)];
        state[door + 5u] = energy.x;
        state[door + 6u] = energy.y;
        state[cell] = 0u;
        state[word_at(1u, cell)] = 0u;
        add_energy(cell, negated(energy));
        now = OPEN;
    } else if (now == OPEN && state[door + 1u] == CLOSED) {
        if (clears(cell, state[door + 3u])) {
            state[cell] = state[door + 3u];
            state[word_at(1u, cell)] = state[door + 4u];
            add_energy(cell, wide_at(door + 5u));
            now = CLOSED;
        }
    }
    state[door + 1u] = now;
    state[door + 2u] = now;
}

// One thread runs them all, in their order.
fn run(group: vec3u, local: vec3u) {
    for (var i: u32 = 0u; i < count_of(DOORS) && (group.z | local.x | local.y) == 0u; i++) {
        run_door(record_at(DOORS, i, DOOR_WORDS));
    }
}
