/* A plain picture, at one pixel a cell. A cell's colour depends on that cell alone. */

#define LOWLAND 0x4A703E
#define HIGHLAND 0xB0A074
#define FLAME 0xFF8C1A

typedef struct { double part[3]; } colour;

/* Adds so much of a colour, after fading what is there to `kept` of itself. */
INLINE void tint(colour *to, double kept, uint32_t rgb, double cover) {
    for (int i = 0; i < 3; i++) to->part[i] = to->part[i] * kept + cover * (rgb >> (16 - 8 * i) & 255);
}

/* Each material covers as much of a cell as it fills, and thin gas fades to black. */
static colour from_the_side(const sample *cell) {
    const int64_t fill = fill_of(cell), room = most(FULL - fill, 0);
    const double per_dense = 1 / (double)most(fill, FULL);
    const double per_gas = (double)room / FULL / (double)most(cell->held[NCA_GAS], most(room / 256, 1));
    colour found = {{0, 0, 0}};
    for (int i = 0; i < cell->count; i++) {
        const material_row *row = materials + cell->material[i];
        tint(&found, 1, row->colour, cell->quanta[i] * (row->phase == NCA_GAS ? per_gas : per_dense));
    }
    return found;
}

/* The ground is paler where it is higher. Powder and liquid hide it, and darken with their depth.
   Air is clear, any other gas is a haze, and a vacuum is dark. */
static colour from_above(const sample *cell, double ground) {
    const double high = 0.5 + 0.5 * ground / (size_of(ground) + 5), hidden = 0.05; /* by so many m */
    const double atmospheres = (double)cell->held[NCA_GAS] / GAS_FULL / gas_room_of(cell);
    colour found = {{0, 0, 0}};
    tint(&found, 0, HIGHLAND, high);
    tint(&found, 1, LOWLAND, 1 - high);
    for (int i = 0; i < cell->count; i++) {
        const material_row *row = materials + cell->material[i];
        const double share = cell->quanta[i] / (double)cell->held[row->phase];
        const double depth = row->phase == NCA_GAS ? 0 : (double)cell->held[row->phase] * QUANTUM_HEIGHT;
        const double haze = cell->material[i] == COVER ? 0 : 0.6 * clamped(atmospheres, 0, 1);
        const double cover = share * (row->phase == NCA_GAS ? haze : depth / (depth + hidden));
        tint(&found, 1 - cover, row->colour, cover * (1 - 0.5 * depth / (depth + 3)));
    }
    if (fill_of(cell) < FULL - FULL / 100) tint(&found, clamped(0.25 + atmospheres, 0, 1), 0, 0);
    return found;
}

nca_status nca_paint_rectangle(const nca_world *w, int left, int top, int width, int height,
                               uint8_t *pixels, int stride) {
    const nca_status status = check_rectangle(w, left, top, width, height, pixels, stride);
    for (int y = top; !status && y < top + height; y++) {
        uint8_t *pixel = pixels + 4 * (ptrdiff_t)(y - top) * stride;
        for (int x = left; x < left + width; x++, pixel += 4) {
            const sample cell = sample_at(w, x, y);
            colour found = {{0, 0, 0}};
            if (cell.solid != NCA_NONE) tint(&found, 0, materials[cell.solid].colour, 1);
            else if (TOP_DOWN) found = from_above(&cell, nca_value(w, x, y, NCA_GROUND));
            else found = from_the_side(&cell);
            if (holds_flame(w, x, y)) tint(&found, 0.25, FLAME, 0.75);
            for (int i = 0; i < 3; i++) pixel[i] = (uint8_t)(found.part[i] + 0.25);
            pixel[3] = 255;
        }
    }
    return status;
}

void nca_paint(const nca_world *w, uint8_t *pixels) {
    nca_paint_rectangle(w, 0, 0, w->width, w->height, pixels, w->width);
}
