// Where things lie in the buffers. layout.json and the README describe them.

// numbers[0] is the map's width, its height, and how many worlds there are.
fn cell_count() -> u32 {
    return u32(numbers[0].x * numbers[0].y * numbers[0].z);
}

fn on_map(x: i32, y: i32) -> bool {
    return u32(x) < u32(numbers[0].x) && u32(y) < u32(numbers[0].y);
}

fn cell_at(x: i32, y: i32, world: u32) -> u32 {
    return u32((i32(world) * numbers[0].y + y) * numbers[0].x + x);
}

// The index of a cell's word in one plane of `state` or of `scratch`.
fn word_at(plane: u32, cell: u32) -> u32 {
    return plane * cell_count() + cell;
}

// The first plane of `scratch` is 1 where the last tick left matter that may convert.
fn is_candidate(x: i32, y: i32, world: u32) -> bool {
    let inside: bool = on_map(x, y);
    return (scratch[select(0u, cell_at(x, y, world), inside)] & u32(inside)) != 0u;
}

fn near_candidate(x: i32, y: i32, world: u32) -> bool {
    let beside: bool = is_candidate(x - 1i, y, world) || is_candidate(x + 1i, y, world);
    let stacked: bool = is_candidate(x, y - 1i, world) || is_candidate(x, y + 1i, world);
    return on_map(x, y) && (is_candidate(x, y, world) || beside || stacked);
}
