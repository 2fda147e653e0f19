// io[0] is a count of records. Each is a cell's index, and then the cell's word of every plane.
fn run(group: vec3u, local: vec3u) {
    let record: u32 = (group.x * SIDE + local.y) * SIDE + local.x;
    if (record < io[0]) {
        let start: u32 = 1u + record * (PLANES + 1u);
        let cell: u32 = io[start];
        for (var plane: u32 = 0u; plane < PLANES && cell < cell_count(); plane++) {
            $target = $source;
        }
    }
}
