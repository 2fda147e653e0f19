/* Which tiles a renderer has to draw again. In place of a copy of its matter, each keeps a hash. */

typedef struct { int x, y, width, height; } rectangle;

static rectangle tile_rectangle(const nca_world *w, int index) {
    rectangle at = {index % w->tile_columns * TILE_WIDTH, index / w->tile_columns * TILE_HEIGHT, 0, 0};
    at.width = smaller(TILE_WIDTH, w->width - at.x);
    at.height = smaller(TILE_HEIGHT, w->height - at.y);
    return at;
}

/* Compares a tile with how it was last drawn. If it differs, it is taken as drawn again. */
static int is_redrawn(nca_world *w, int index, double kelvin) {
    drawing *old = w->drawings + index;
    if (old->is_drawn && !old->is_stale && !w->tiles[index].changed && old->drift <= kelvin) return 0;
    const rectangle at = tile_rectangle(w, index);
    double now[TILE_HEIGHT * TILE_WIDTH];
    uint32_t sums[2] = {0, 0};
    int count = 0;
    old->drift = old->is_stale = 0;
    for (int y = at.y; y < at.y + at.height; y++) {
        for (int x = at.x; x < at.x + at.width; x++, count++) {
            const sample cell = sample_at(w, x, y);
            sum_word(sums, mixed(MAX_MATERIALS + 1), x, y, (uint32_t)(cell.solid + 1));
            if (TOP_DOWN) sum_word(sums, planes[GROUND_PLANE].key, x, y, *plane_at(w, x, y, GROUND_PLANE));
            for (int i = 0; i < cell.count; i++)
                sum_word(sums, mixed((uint32_t)cell.material[i]), x, y, (uint32_t)cell.quanta[i]);
            now[count] = temperature_of(&cell);
            if (size_of(now[count] - old->kelvin[count]) > old->drift)
                old->drift = size_of(now[count] - old->kelvin[count]);
        }
    }
    if (old->is_drawn && !memcmp(sums, old->sums, sizeof sums) && old->drift <= kelvin) return 0;
    memcpy(old->sums, sums, sizeof sums);
    memcpy(old->kelvin, now, (size_t)count * sizeof *now);
    old->drift = 0;
    return old->is_drawn = 1;
}

/* A call that runs out of room leaves the next to go on from there, so that no tile waits for ever. */
int nca_changed_tiles(nca_world *w, double kelvin, int32_t *rectangles, int capacity) {
    const int count = w->tile_rows * w->tile_columns;
    int found = 0, left = count;
    for (; left && rectangles && found < capacity; left--) {
        const rectangle at = tile_rectangle(w, w->next_drawn);
        const int32_t numbers[] = {at.x, at.y, at.width, at.height};
        if (is_redrawn(w, w->next_drawn, kelvin)) memcpy(rectangles + 4 * found++, numbers, sizeof numbers);
        w->next_drawn = (w->next_drawn + 1) % count;
    }
    if (!left) w->next_drawn = 0;
    return found;
}
