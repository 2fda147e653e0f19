// Takes in the planes that the kernel before drafted in `scratch`, and notes where a solid came or
// went. They could not be written at once, since other workgroups were still reading them.
fn run(group: vec3u, local: vec3u) {
    let x: i32 = i32(group.x * SIDE + local.x);
    let y: i32 = i32(group.y * SIDE + local.y);
    let cell: u32 = cell_at(x, y, group.z);
    if (is_live(x, y, group.z)) {
        let before: u32 = state[cell];
$copies
        if (state[cell] != before) {
            tally_add(group.z * TALLY_WORDS + RESHAPED, 1u);
            tally_or(u32(numbers[0].z) * TALLY_WORDS + (cell >> 5u), 1u << (cell & 31u));
        }
    }
}
