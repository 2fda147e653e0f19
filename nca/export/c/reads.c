/* Reading a world. */

nca_status nca_cell(const nca_world *w, int x, int y, nca_parcel *all) {
    if (all) *all = on_map(w, x, y) ? cell_at(w, x, y) : nothing();
    return on_map(w, x, y) ? NCA_OK : NCA_OUTSIDE;
}

double nca_mass(const nca_world *w, int x, int y, int m) {
    nca_parcel cell;
    return nca_cell(w, x, y, &cell) || !is_material(m) ? 0 : kilograms(&cell, m);
}

void nca_totals(const nca_world *w, nca_total *totals) {
    memset(totals, 0, (NCA_MATERIALS + 1) * sizeof *totals);
    for (int y = 0; y < w->height; y++) {
        for (int x = 0; x < w->width; x++) {
            const nca_parcel cell = cell_at(w, x, y);
            count_parcel(totals, &cell, 1);
        }
    }
    for (int i = 0; i < w->door_count; i++) {
        const nca_parcel leaf = leaf_of(w->doors + i);
        count_parcel(totals, &leaf, 1);
    }
}

void nca_ledger(const nca_world *w, nca_cause cause, nca_total *net) {
    memset(net, 0, (NCA_MATERIALS + 1) * sizeof *net);
    for (int own = 0; own < NCA_BY_ANYTHING; own++)
        for (int m = 0; (cause == NCA_BY_ANYTHING || own == (int)cause) && m <= NCA_ENERGY; m++)
            add_total(net + m, w->books[own][m]);
}

/* It comes from the books, so it costs the same on any map. */
static double mean_temperature(const nca_world *w) {
    nca_total now[NCA_MATERIALS + 1];
    double capacity = 0;
    nca_ledger(w, NCA_BY_ANYTHING, now);
    for (int m = 0; m <= NCA_ENERGY; m++) add_total(now + m, w->books[START][m]);
    for (int m = 0; m < NCA_MATERIALS; m++) {
        capacity += nca_total_value(now[m]) * materials[m].capacity;
        add_total(now + NCA_ENERGY, product_of((int64_t)now[m].low, -materials[m].latent));
    }
    return capacity > 0 ? nca_total_value(now[NCA_ENERGY]) * HEAT_SCALE / capacity
                        : ROOM_TEMPERATURE;
}

double nca_temperature(const nca_world *w, int x, int y) {
    nca_parcel cell;
    if (nca_cell(w, x, y, &cell)) return 0;
    return is_empty(&cell) ? mean_temperature(w) : kelvin_of(&cell);
}

double nca_pressure(const nca_world *w, int x, int y) {
    nca_parcel cell;
    nca_cell(w, x, y, &cell);
    const double moles = (double)gas_in(&cell) * (MOLES_PER_CELL / GAS_FULL);
    const double room = (double)most(FULL - dense_in(&cell), MIN_GAS_ROOM) / FULL;
    return moles * GAS_CONSTANT * kelvin_of(&cell) / room;
}

int nca_solid(const nca_world *w, int x, int y) {
    return on_map(w, x, y) ? w->solids[block_at(w, x, y)].solid[x % LANES] - 1 : NCA_NONE;
}

/* The quanta of volume that a mobile material takes. Gases share what room is left. */
static double volume_of(const nca_parcel *cell, int m) {
    if (!cell->quanta[m] || materials[m].phase != NCA_GAS) return (double)cell->quanta[m];
    return (double)(cell->quanta[m] * most(FULL - dense_in(cell), 0)) / (double)gas_in(cell);
}

int nca_material_at(const nca_world *w, int x, int y) {
    nca_parcel cell;
    int found = nca_solid(w, x, y);
    double largest = 0;
    if (found != NCA_NONE || nca_cell(w, x, y, &cell)) return found;
    for (int c = 0; c < CHANNELS; c++) {
        const double volume = volume_of(&cell, channel_materials[c]);
        if (volume > largest) largest = volume, found = channel_materials[c];
    }
    return found;
}

/* Each material covers as much of a cell as it fills, and thin gas fades to black. */
void nca_paint(const nca_world *w, uint8_t *pixels) {
    for (int y = 0; y < w->height; y++) {
        for (int x = 0; x < w->width; x++, pixels += 4) {
            const nca_parcel cell = cell_at(w, x, y);
            const int solid = nca_solid(w, x, y);
            const int64_t dense = dense_in(&cell), gas = gas_in(&cell), room = most(FULL - dense, 0);
            const double per_dense = 1 / (double)most(dense, FULL);
            const double per_gas = (double)room / FULL / (double)most(gas, most(room / 256, 1));
            double colour[3] = {0, 0, 0};
            for (int c = 0; c < (solid == NCA_NONE ? CHANNELS : 1); c++) {
                const int m = solid == NCA_NONE ? channel_materials[c] : solid;
                const double each = materials[m].phase == NCA_GAS ? per_gas : per_dense;
                const double cover = m == solid ? 1 : (double)cell.quanta[m] * each;
                for (int part = 0; part < 3; part++)
                    colour[part] += cover * (materials[m].colour >> (16 - 8 * part) & 255);
            }
            for (int part = 0; part < 3; part++) pixels[part] = (uint8_t)(colour[part] + 0.25);
            pixels[3] = 255;
        }
    }
}
