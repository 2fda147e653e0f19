// Sources, drains, heaters and pumps.
const SOURCE: u32 = 0u;
const HEATER: u32 = 2u;
const PUMP: u32 = 3u;
const COOLER: u32 = 4u;
const STIFF: bool = $stiff;

// The mass of a quantum, for each plane: its low word, and its high one.
var<private> weights_low: array<u32, $planes> = array($weights_low);
var<private> weights_high: array<u32, $planes> = array($weights_high);

fn weight_of(plane: u32, quanta: i32) -> vec2u {
    return mul_wide(widened(quanta), vec2u(weights_low[plane], weights_high[plane]));
}

fn at_most(due: vec2u, limit: i32) -> i32 {
    return narrowed(minimum_wide(due, widened(limit)));
}

// What a cell takes of a source or a pump. Where liquid has real pressure, those stall against it.
fn intake_of(cell: u32, level: u32) -> i32 {
    var space: i32 = space_in(cell, level);
    if (STIFF && level != GAS) {
        let room: i32 = WHOLE_CELL - held_in(cell, false);
        space = min(space, max(room, 0i) + ${stroke}i * clamp(room + ${stall}i, 0i, ${stall}i));
    }
    return space;
}

fn pour(cell: u32, plane: u32, due: vec2u, kelvin: vec2u) -> vec2u {
    let quanta: i32 = at_most(due, intake_of(cell, levels[plane]));
    add_amount(plane, cell, quanta);
    add_energy(cell, energy_at(capacity_of(plane, quanta), kelvin));
    return widened(quanta);
}

// As far as the limit of temperature.
fn heat(cell: u32, due: vec2u, cools: bool) -> vec2u {
    let capacity: vec2u = capacity_in(cell);
    let limit: vec2u = energy_at(capacity, select(vec2u($hottest), vec2u($coldest), cools));
    let gap: vec2u = sub_wide(limit, energy_in(cell));
    var size: vec2u = maximum_wide(select(gap, negated(gap), cools), vec2u(0u, 0u));
    size = select(vec2u(0u, 0u), minimum_wide(size, due), (capacity.x | capacity.y) != 0u);
    let given: vec2u = select(size, negated(size), cools);
    add_energy(cell, given);
    return given;
}

// `what` is a plane, or is 0 for any gas and 1 for any liquid. Then `due` is a mass, and each
// material gives its share of what is `held`, plus a dither, rounded down.
fn wanted_of(plane: u32, cell: u32, what: u32, due: vec2u, held: vec2u, dither: u32) -> i32 {
    let amount: i32 = amount_in(plane, cell);
    var wanted: i32 = select(0i, at_most(due, amount), plane == what);
    if (what < 2u && levels[plane] == what + 1u && amount > 0i) {
        let fine: vec2u = portion(product(u32(amount), 1u << ${dither_bits}u), minimum_wide(due, held), held);
        let gain: vec2u = vec2u(dither >> (32u - ${dither_bits}u), 0u);
        wanted = i32(word_from(add_wide(fine, gain), ${dither_bits}i));
    }
    return wanted;
}

// If a pump's outlet cannot take it all, each material is held back alike.
fn draw(cell: u32, outlet: u32, pumps: bool, what: u32, due: vec2u, dither: u32) -> vec2u {
    let level: u32 = select(levels[what], what + 1u, what < 2u);
    let first: u32 = max(what, 2u);
    let last: u32 = select(what, END - 1u, what < 2u);
    var held: vec2u = vec2u(0u, 0u);
    var wanted: i32 = 0i;
    for (var a: u32 = first; a <= last; a++) {
        held = add_wide(held, weight_of(a, select(0i, amount_in(a, cell), levels[a] == level)));
    }
    for (var b: u32 = first; b <= last; b++) {
        wanted += wanted_of(b, cell, what, due, held, dither);
    }
    let fits: i32 = select(wanted, min(wanted, intake_of(outlet, level)), pumps);
    var moved: vec2u = vec2u(0u, 0u);
    if (fits > 0i) {
        let capacity: vec2u = capacity_in(cell);
        var part: vec2u = vec2u(0u, 0u);
        for (var plane: u32 = first; plane <= last; plane++) {
            let quanta: i32 = share_of(wanted_of(plane, cell, what, due, held, dither), fits, wanted);
            part = add_wide(part, capacity_of(plane, quanta));
            moved = add_wide(moved, select(widened(quanta), weight_of(plane, quanta), what < 2u));
            add_amount(plane, cell, -quanta);
            add_amount(plane, outlet, select(0i, quanta, pumps));
        }
        let energy: vec2u = portion(energy_in(cell), part, capacity);
        add_energy(cell, negated(energy));
        add_energy(outlet, select(vec2u(0u, 0u), energy, pumps));
    }
    return moved;
}

// Less than a quantum is carried over. What a flow is blocked from moving is not.
fn run_flow(flow: u32) {
    let kind: u32 = state[flow];
    let cell: u32 = state[flow + 1u];
    let what: u32 = state[flow + 3u];
    let carry: u32 = state[flow + 7u];
    let heats: bool = kind == HEATER || kind == COOLER;
    var due: vec2u = wide_at(flow + 4u);
    if (what < 2u && !heats) {
        state[flow + 7u] += select(0u, ${golden}u, (due.x | due.y) != 0u);
    } else {
        state[flow + 7u] += state[flow + 6u];
        due = add_wide(due, vec2u(u32(state[flow + 7u] < carry), 0u));
    }
    var moved: vec2u = vec2u(0u, 0u);
    if (heats) {
        moved = heat(cell, due, kind == COOLER);
    } else if (kind == SOURCE) {
        moved = pour(cell, what, due, wide_at(flow + 8u));
    } else if (what < END) {
        moved = draw(cell, select(cell, state[flow + 2u], kind == PUMP), kind == PUMP, what, due, carry);
    }
    let total: vec2u = add_wide(wide_at(flow + 10u), moved);
    state[flow + 10u] = total.x;
    state[flow + 11u] = total.y;
}

// One thread runs them all, oldest first, since two may share a cell.
fn run(group: vec3u, local: vec3u) {
    for (var i: u32 = 0u; i < count_of(FLOWS) && (group.z | local.x | local.y) == 0u; i++) {
        run_flow(record_at(FLOWS, i, FLOW_WORDS));
    }
}
