// Adds each world's checksum to the first two of its words in `tally`. Set them to zero first.

fn mixed(word: u32) -> u32 {
    let a: u32 = (word ^ (word >> 16u)) * 2246822507u;
    let b: u32 = (a ^ (a >> 13u)) * 3266489909u;
    return b ^ (b >> 16u);
}

fn hash_of(x: i32, y: i32, name: u32, word: u32) -> vec2u {
    let key: u32 = mixed(((u32(y) << 16u) | u32(x)) ^ name);
    let hash: u32 = mixed(key + word);
    return select(vec2u(0u, 0u), vec2u(hash, mixed(hash ^ key)), word != 0u);
}

// The first row of a workgroup's threads each sum one column of its cells.
fn run(group: vec3u, local: vec3u) {
    let x: i32 = i32(group.x * SIDE + local.x);
    var sum: vec2u = vec2u(0u, 0u);
    for (var row: u32 = 0u; row < SIDE && local.y == 0u; row++) {
        let y: i32 = i32(group.y * SIDE + row);
        let cell: u32 = cell_at(x, y, group.z);
        for (var plane: u32 = 1u; plane < PLANES && on_map(x, y); plane++) {
            let solid: i32 = numbers[SOLID_LOOKS + state[cell]].x;
            let name: u32 = u32(select(numbers[PLANE_LOOKS + plane].x, solid, plane == 1u));
            sum += hash_of(x, y, name, state[word_at(plane, cell)]);
        }
    }
    if (local.y == 0u) {
        tally_add(group.z * TALLY_WORDS, sum.x);
        tally_add(group.z * TALLY_WORDS + 1u, sum.y);
    }
}
