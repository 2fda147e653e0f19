// Makes each open cell along an open edge what its record says. In the inertial physics two planes
// mark those cells too, and are zero in a solid.
fn run(group: vec3u, local: vec3u) {
    for (var i: u32 = local.y * SIDE + local.x; i < count_of($table) && group.z == 0u; i += SIDE * SIDE) {
        let record: u32 = record_at($table, i, 1u + PLANES);
        let cell: u32 = state[record];
        let is_open: bool = state[cell] == 0u;
        for (var plane: u32 = 2u; plane < PLANES; plane++) {
            let is_matter: bool = plane < 2u + CHANNELS || plane >= PLANES - 2u;
            if ((is_matter && is_open)$marks) {
                state[word_at(plane, cell)] = select(0u, state[record + 1u + plane], is_open);
            }
        }
    }
}
