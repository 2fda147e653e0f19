// Writes each cell's colour to `io`, as the bytes red, green, blue and alpha. Each material covers
// as much of a cell as it fills, and thin gas fades to black.
fn colour_of(packed_colour: i32) -> vec3f {
    let red: f32 = f32((packed_colour >> 16u) & 255i);
    return vec3f(red, f32((packed_colour >> 8u) & 255i), f32(packed_colour & 255i));
}

fn run(group: vec3u, local: vec3u) {
    let x: i32 = i32(group.x * SIDE + local.x);
    let y: i32 = i32(group.y * SIDE + local.y);
    let cell: u32 = cell_at(x, y, group.z);
    if (on_map(x, y)) {
        var dense: f32 = 0.0f;
        var gas: f32 = 0.0f;
        var of_dense: vec3f = vec3f(0.0f, 0.0f, 0.0f);
        var of_gas: vec3f = of_dense;
        for (var plane: u32 = 2u; plane < 2u + CHANNELS; plane++) {
            let look: vec4i = numbers[PLANE_LOOKS + plane];
            let amount: f32 = f32(state[word_at(plane, cell)]) / FULL;
            if (look.z != 0i) {
                gas += amount;
                of_gas += amount * colour_of(look.y);
            } else {
                dense += amount;
                of_dense += amount * colour_of(look.y);
            }
        }
        let room: f32 = max(1.0f - dense, 0.0f);
        let per_gas: f32 = room / max(gas, max(room / 256.0f, 1.0f / FULL));
        let matter: vec3f = of_dense / max(dense, 1.0f) + of_gas * per_gas;
        let solid: u32 = state[cell];
        let c: vec3f = select(matter, colour_of(numbers[SOLID_LOOKS + solid].y), solid != 0u) + 0.25f;
        io[cell] = u32(c.x) | (u32(c.y) << 8u) | (u32(c.z) << 16u) | 4278190080u;
    }
}
