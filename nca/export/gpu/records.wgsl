// The fixtures lie in `state`, after its planes. The README describes their records.
const DOORS: u32 = 0u;
const FLOWS: u32 = 1u;
const EDGES: u32 = 2u;
const EDGES_AFTER: u32 = 3u;
const SUMS: u32 = 8u;
const DOOR_WORDS: u32 = ${door_words}u;
const FLOW_WORDS: u32 = ${flow_words}u;
const CLOSED: u32 = 0u;
const OPEN: u32 = 1u;
const GONE: u32 = 2u;

fn head_at(word: u32) -> u32 {
    return PLANES * cell_count() + word;
}

fn count_of(table: u32) -> u32 {
    return state[head_at(2u * table)];
}

fn record_at(table: u32, index: u32, words: u32) -> u32 {
    return head_at(state[head_at(2u * table + 1u)] + index * words);
}

fn wide_at(index: u32) -> vec2u {
    return vec2u(state[index], state[index + 1u]);
}

// A closed door goes with its cell's solid.
fn door_is(door: u32) -> u32 {
    let lost: bool = state[door + 2u] == CLOSED && state[state[door]] != state[door + 3u];
    return select(state[door + 2u], GONE, lost);
}
