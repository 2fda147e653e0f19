/* What the inertial physics does outside its tick, with the sums of solvers/inertial/start.py and
   reservoir.py in their order. A classic export calls none of it. */

/* The pressure of still gas in a row, over that at the map's middle height. */
static double thinning(const nca_world *w, int y, double density, double pascals) {
    const double metres = (y - (w->height - 1) / 2.0) * CELL_SIZE;
    double half = GRAVITY * density / pascals * metres / (2 << SQUARINGS);
    half = half < -0.05 ? -0.05 : half > 0.05 ? 0.05 : rounded(half);
    double ratio = (1 + half) / (1 - half);
    for (int i = 0; i < SQUARINGS; i++) ratio = rounded(ratio * ratio);
    return ratio;
}

/* A text map's full cell of one gas, thinner above and denser below. */
static void thin_out(const nca_world *w, int y, int m, nca_parcel *cell) {
    const double kelvin = kelvin_of(cell), pascals = ATMOSPHERE * kelvin / ROOM_TEMPERATURE;
    const double density = materials[m].quantum * materials[m].full / VOLUME;
    const int64_t gained = nearest(materials[m].full * (thinning(w, y, density, pascals) - 1));
    cell->quanta[m] += gained;
    cell->energy += nearest((double)gained * (kelvin * materials[m].capacity / HEAT_SCALE));
}

static int is_full(const nca_parcel *cell) { return dense_in(cell) >= FULL - LEAST_PORE; }

static int64_t half_weight(const nca_parcel *cell) {
    double kg = 0;
    for (int c = 0; c < CHANNELS; c++)
        if (materials[channel_materials[c]].phase == NCA_LIQUID)
            kg += rounded(kilograms(cell, channel_materials[c]));
    return nearest(kg / VOLUME / WATER_DENSITY * HALF_WEIGHT);
}

/* The beds and the pressures of a new world, in which what lies still is already in balance. */
static nca_status settle(nca_world *w) {
    int64_t *own = (int64_t *)allocate(&w->allocator, (uint64_t)w->width * sizeof *own);
    if (!own) return NCA_NO_MEMORY;
    for (int x = 0; x < w->width; x++) {
        for (int y = w->height - 1, firm = 1; y >= 0; y--) {
            const nca_parcel cell = cell_at(w, x, y);
            const int32_t bed = firm ? (int32_t)held(&cell, NCA_POWDER, NCA_POWDER) : 0;
            *plane_at(w, x, y, BED_PLANE) = bed;
            firm = !lets_in(solid_in(&cell), NCA_POWDER) || FULL - bed < LEAST_PORE;
        }
    }
    for (int y = 0; y < w->height; y++) {
        for (int first = 0, end = 0; first < w->width; first = end) {
            int64_t highest = 0; /* in a run of cells that are joined */
            for (int joined = 1; joined && end < w->width; end++) {
                const nca_parcel cell = cell_at(w, end, y);
                own[end] = is_full(&cell) ? own[end] + half_weight(&cell)
                                          : nearest(nca_pressure(w, end, y) / PASCALS * UNIT);
                joined = is_full(&cell) || own[end] > 0;
                highest = most(highest, own[end]);
            }
            for (int x = first; x < end; x++) {
                const nca_parcel cell = cell_at(w, x, y);
                const int open = lets_in(solid_in(&cell), NCA_GAS);
                const int64_t pressure = is_full(&cell) ? highest : own[x];
                *plane_at(w, x, y, PRESSURE_PLANE) = (int32_t)least(pressure, MOST_LASTING);
                if (open) *plane_at(w, x, y, LASTING_PLANE) = *plane_at(w, x, y, PRESSURE_PLANE);
                own[x] = open * (pressure + (2 - is_full(&cell)) * half_weight(&cell));
            }
        }
    }
    release(&w->allocator, own);
    return NCA_OK;
}

static void mark_reservoir(nca_world *w, int x, int y, int64_t outside, int64_t wind) {
    if (*plane_at(w, x, y, OUTSIDE_PLANE) == outside && *plane_at(w, x, y, WIND_PLANE) == wind) return;
    *plane_at(w, x, y, OUTSIDE_PLANE) = (int32_t)outside;
    *plane_at(w, x, y, WIND_PLANE) = (int32_t)wind;
    wake(w, x, y);
}

/* Marks a cell on an open edge with the pressure beyond it, and returns what it is to hold. */
static nca_parcel reservoir(nca_world *w, int x, int y, int side, double strongest) {
    nca_parcel cell = w->beyond[side];
    const int open = nca_solid(w, x, y) == NCA_NONE;
    const double quanta = (double)gas_in(&cell), speed = w->wind[side] / SPEED;
    if (!open || quanta == 0) return mark_reservoir(w, x, y, open, 0), cell;
    const double each = (double)cell.energy / (double)capacity_of(&cell);
    const double atmospheres = quanta / GAS_FULL * (each * HEAT_SCALE) / ROOM_TEMPERATURE;
    const double squeezed = 1 + rounded(speed * size_of(speed) * FAN);
    double kg = 0;
    for (int c = 0; c < CHANNELS; c++) kg += rounded(kilograms(&cell, channel_materials[c]));
    const double ratio = thinning(w, y, kg / VOLUME, atmospheres * ATMOSPHERE);
    const int64_t pressure = nearest(atmospheres * ONE_ATMOSPHERE * squeezed * ratio);
    const double wind = size_of(w->wind[side]) / (squeezed > 1 ? (1 + squeezed) / 2 : 1);
    mark_reservoir(w, x, y, 1 + least(pressure, 16 * UNIT - 1), nearest(wind / SPEED * UNIT));
    double stock = ratio * (1 + strongest / TICKS_PER_SECOND / CELL_SIZE);
    if (stock > (MAX_GAS - MAX_CHANNELS) / quanta) stock = (MAX_GAS - MAX_CHANNELS) / quanta;
    for (int m = 0; m < NCA_MATERIALS; m++) cell.quanta[m] = nearest((double)cell.quanta[m] * stock);
    cell.energy = nearest((double)capacity_of(&cell) * each);
    return cell;
}
