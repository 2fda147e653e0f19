/* Reading a world. */

nca_status nca_cell(const nca_world *w, int x, int y, nca_parcel *all) {
    if (all) *all = on_map(w, x, y) ? cell_at(w, x, y) : nothing();
    return on_map(w, x, y) ? NCA_OK : NCA_OUTSIDE;
}

void nca_totals(const nca_world *w, nca_total *totals) {
    if (!totals) return;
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
    if (!net) return;
    memset(net, 0, (NCA_MATERIALS + 1) * sizeof *net);
    for (int own = 0; own < NCA_BY_ANYTHING; own++)
        for (int m = 0; (cause == NCA_BY_ANYTHING || own == (int)cause) && m <= NCA_ENERGY; m++)
            add_total(net + m, w->books[own][m]);
    if (!MAKES || (cause != NCA_BY_RULE && cause != NCA_BY_ANYTHING)) return;
    /* No kernel counts what a learned rule makes. It is the total less all that the books explain. */
    nca_total now[NCA_MATERIALS + 1];
    nca_totals(w, now);
    for (int m = 0; m <= NCA_ENERGY; m++) {
        if (!made[m]) continue;
        add_total(net + m, now[m]);
        subtract_total(net + m, w->books[START][m]);
        for (int own = 0; own < NCA_BY_ANYTHING; own++) subtract_total(net + m, w->books[own][m]);
    }
}

/* What vacuum reads as. It comes from the books, so it costs the same on any map. */
static double mean_temperature(const nca_world *w) {
    nca_total now[NCA_MATERIALS + 1], capacity = {0, 0};
    nca_ledger(w, NCA_BY_ANYTHING, now);
    for (int m = 0; m <= NCA_ENERGY; m++) add_total(now + m, w->books[START][m]);
    for (int m = 0; m < NCA_MATERIALS; m++) {
        add_total(&capacity, product_of((int64_t)now[m].low, materials[m].capacity));
        add_total(now + NCA_ENERGY, product_of((int64_t)now[m].low, -materials[m].latent));
    }
    return capacity.high || capacity.low ? ratio_of(now[NCA_ENERGY], capacity) * HEAT_SCALE
                                         : ROOM_TEMPERATURE;
}

static nca_status check_quantity(int quantity) {
    if (quantity == NCA_DEPTH || quantity == NCA_GROUND) return TOP_DOWN ? NCA_OK : NCA_OTHER_PHYSICS;
    if (quantity == NCA_BURNING && POWER_PLANE == NCA_NONE) return NCA_OTHER_PHYSICS;
    const int is_field = quantity <= NCA_TEMPERATURE && quantity >= NCA_SOLID_MATERIAL;
    return is_field || is_material(quantity) || is_selector(quantity) ? NCA_OK : NCA_BAD_MATERIAL;
}

/* A checked quantity of a cell on the map. `vacuum` is negative until it is first needed. */
static double value_at(const nca_world *w, int x, int y, int quantity, double *vacuum) {
    switch (quantity) {
    case NCA_VELOCITY_X: return velocity_of(w, x, y, 0);
    case NCA_VELOCITY_Y: return velocity_of(w, x, y, 1);
    case NCA_GROUND: return *plane_at(w, x, y, GROUND_PLANE) * QUANTUM_HEIGHT;
    case NCA_BURNING: return watts_at(w, x, y);
    case NCA_SOLID_MATERIAL: return nca_solid(w, x, y);
    }
    const sample cell = sample_at(w, x, y);
    switch (quantity) {
    case NCA_TEMPERATURE:
        if (!cell.capacity && *vacuum < 0) *vacuum = mean_temperature(w);
        return cell.capacity ? temperature_of(&cell) : *vacuum;
    case NCA_PRESSURE: return pressure_of(&cell);
    case NCA_FILL: return (double)fill_of(&cell) / FULL;
    case NCA_DEPTH: return (double)cell.held[NCA_LIQUID] * QUANTUM_HEIGHT;
    case NCA_MAIN_MATERIAL: return main_material_of(&cell);
    case NCA_ANY_GAS: return phase_mass(&cell, NCA_GAS, NCA_GAS);
    case NCA_ANY_LIQUID: return phase_mass(&cell, NCA_LIQUID, NCA_LIQUID);
    }
    return mass_of(&cell, quantity);
}

double nca_value(const nca_world *w, int x, int y, int quantity) {
    double vacuum = -1;
    if (on_map(w, x, y) && !check_quantity(quantity)) return value_at(w, x, y, quantity, &vacuum);
    return quantity == NCA_MAIN_MATERIAL || quantity == NCA_SOLID_MATERIAL ? NCA_NONE : 0;
}

double nca_mass(const nca_world *w, int x, int y, int m) {
    return is_material(m) || is_selector(m) ? nca_value(w, x, y, m) : 0;
}

double nca_temperature(const nca_world *w, int x, int y) { return nca_value(w, x, y, NCA_TEMPERATURE); }
double nca_pressure(const nca_world *w, int x, int y) { return nca_value(w, x, y, NCA_PRESSURE); }
int nca_material_at(const nca_world *w, int x, int y) {
    return (int)nca_value(w, x, y, NCA_MAIN_MATERIAL);
}

static nca_status check_rectangle(const nca_world *w, int x, int y, int width, int height,
                                  const void *buffer, int stride) {
    if (width < 0 || height < 0 || !buffer || (stride < width && stride > -width)) return NCA_BAD_NUMBER;
    return x < 0 || y < 0 || width > w->width - x || height > w->height - y ? NCA_OUTSIDE : NCA_OK;
}

/* Into whichever of the two buffers is given. */
static nca_status read_into(const nca_world *w, int x, int y, int width, int height, int quantity,
                            double *doubles, float *floats, int stride) {
    double vacuum = -1;
    nca_status status = check_quantity(quantity);
    if (!status) status = check_rectangle(w, x, y, width, height, doubles ? (void *)doubles : floats, stride);
    for (int row = 0; !status && row < height; row++) {
        for (int column = 0; column < width; column++) {
            const double value = value_at(w, x + column, y + row, quantity, &vacuum);
            if (doubles) doubles[(ptrdiff_t)row * stride + column] = value;
            else floats[(ptrdiff_t)row * stride + column] = (float)value;
        }
    }
    return status;
}

nca_status nca_read(const nca_world *w, int x, int y, int width, int height, int quantity,
                    double *values, int stride) {
    return read_into(w, x, y, width, height, quantity, values, NULL, stride);
}

nca_status nca_read_floats(const nca_world *w, int x, int y, int width, int height, int quantity,
                           float *values, int stride) {
    return read_into(w, x, y, width, height, quantity, NULL, values, stride);
}
