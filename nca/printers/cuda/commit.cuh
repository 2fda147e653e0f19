// Takes in what the conversions drafted, and notes where a solid came or went. They could not write
// it at once, since other blocks were still reading.
void run(vec3u group, vec3u local) {
    const Place place = place_of(group.x * TILE_WIDTH + local.x, group.y * TILE_HEIGHT + local.y);
    if (is_live(place.x, place.y, place.world)) {
        const u32 cell = cell_at(place.x, place.y, place.world);
        if (next[cell] != state[cell]) {
            atomicOr(tally + u32(worlds) * TALLY_WORDS + (cell >> 5), 1u << (cell & 31));
            tally_add(place.world * TALLY_WORDS + RESHAPED, 1u);
        }
$copies
    }
}
