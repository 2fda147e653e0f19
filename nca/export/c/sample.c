/* One cell, for reading. Unlike a parcel it lists only what is there, so a whole map is quick. */

typedef struct {
    int solid, count;
    int material[CHANNELS + 1]; /* the mobile ones, in channel order */
    int32_t quanta[CHANNELS + 1], solid_quanta;
    int64_t held[NCA_GAS + 1], capacity, energy;
} sample;

INLINE sample sample_at(const nca_world *w, int x, int y) {
    const size_t block = block_at(w, x, y);
    const int lane = x % LANES, has_rare = tile_at(w, x, y)->rare >> w->now & 1;
    sample cell;
    cell.solid = w->solids[block].solid[lane] - 1;
    cell.solid_quanta = w->solids[block].mass[lane];
    cell.capacity = cell.solid < 0 ? 0 : (int64_t)cell.solid_quanta * materials[cell.solid].capacity;
    cell.energy = (int64_t)w->common[w->now][block].energy[lane];
    cell.count = 0;
    memset(cell.held, 0, sizeof cell.held);
    for (int c = 0; c < CHANNELS; c++) {
        if (channel_slots[c] < 0 && !has_rare) continue;
        const int32_t quanta = amounts_in(w, w->now, block, c)[lane];
        if (!quanta) continue;
        const material_row *row = materials + channel_materials[c];
        cell.material[cell.count] = channel_materials[c];
        cell.quanta[cell.count++] = quanta;
        cell.held[row->phase] += quanta;
        cell.capacity += (int64_t)quanta * row->capacity;
    }
    return cell;
}

static int64_t fill_of(const sample *cell) { return cell->held[NCA_POWDER] + cell->held[NCA_LIQUID]; }

/* The kilograms of the mobile phases from `first` to `last`. */
static double phase_mass(const sample *cell, int first, int last) {
    double kg = 0;
    for (int i = 0; i < cell->count; i++) {
        const material_row *row = materials + cell->material[i];
        if (row->phase >= first && row->phase <= last) kg += rounded(cell->quanta[i] * row->quantum);
    }
    return kg;
}

static double mass_of(const sample *cell, int m) {
    for (int i = 0; i < cell->count; i++)
        if (cell->material[i] == m) return cell->quanta[i] * materials[m].quantum;
    return m == cell->solid ? cell->solid_quanta * materials[m].quantum : 0;
}

/* Vacuum has none, and gives 0. */
static double temperature_of(const sample *cell) {
    return cell->capacity ? (double)cell->energy * HEAT_SCALE / (double)cell->capacity : 0;
}

/* The share of a cell that liquid and powder leave to gas. Even a flooded one has a sliver. */
static double gas_room_of(const sample *cell) {
    return (double)most(FULL - fill_of(cell), MIN_GAS_ROOM) / FULL;
}

static double pressure_of(const sample *cell) {
    const double moles = (double)cell->held[NCA_GAS] * (MOLES_PER_CELL / GAS_FULL);
    return moles * GAS_CONSTANT * temperature_of(cell) / gas_room_of(cell);
}

/* The solid, else what takes most of the volume. Gases share what room is left. */
static int main_material_of(const sample *cell) {
    int found = cell->solid;
    double largest = 0;
    for (int i = 0; cell->solid == NCA_NONE && i < cell->count; i++) {
        double volume = cell->quanta[i];
        if (materials[cell->material[i]].phase == NCA_GAS)
            volume = volume * (double)most(FULL - fill_of(cell), 0) / (double)cell->held[NCA_GAS];
        if (volume > largest) largest = volume, found = cell->material[i];
    }
    return found;
}
