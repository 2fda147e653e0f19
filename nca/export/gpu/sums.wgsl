// The fixtures' share of the checksum. For each solid: the key of an open door's quanta, and the
// two words of the latent energy in one.
var<private> leaf_keys: array<u32, $count> = array($keys);
var<private> latent_low: array<u32, $count> = array($latent_low);
var<private> latent_high: array<u32, $count> = array($latent_high);

fn hash_at(cell: u32, name: u32, word: u32) -> vec2u {
    return hash_of(i32(cell) % numbers[0].x, i32(cell) / numbers[0].x, name, word);
}

fn sum_door(door: u32) -> vec2u {
    let cell: u32 = state[door];
    let solid: u32 = state[door + 3u];
    var sum: vec2u = hash_at(cell, ${closed}u, u32(door_is(door) == CLOSED));
    if (door_is(door) == OPEN) {
        let latent: vec2u = mul_wide(vec2u(state[door + 4u], 0u), vec2u(latent_low[solid], latent_high[solid]));
        let energy: vec2u = add_wide(wide_at(door + 5u), latent);
        sum = hash_at(cell, leaf_keys[solid], state[door + 4u]);
        sum += hash_at(cell, ${energy_low}u, energy.x) + hash_at(cell, ${energy_high}u, energy.y);
    }
    return sum;
}

fn run(group: vec3u, local: vec3u) {
    sum_cells(group, local);
    if ((group.x | group.y | group.z | local.x | local.y) == 0u) {
        var sum: vec2u = wide_at(head_at(SUMS));
        for (var a: u32 = 0u; a < count_of(DOORS); a++) {
            sum += sum_door(record_at(DOORS, a, DOOR_WORDS));
        }
        for (var b: u32 = 0u; b < count_of(FLOWS); b++) {
            let flow: u32 = record_at(FLOWS, b, FLOW_WORDS);
            sum += hash_at(state[flow + 1u], state[flow + 12u], state[flow + 7u]);
        }
        tally_add(0u, sum.x);
        tally_add(1u, sum.y);
    }
}
