/* Edits. */

static void pour(nca_world *w, int x, int y, const nca_parcel *p) {
    nca_parcel cell = cell_at(w, x, y);
    merge(&cell, p);
    set_cell(w, x, y, &cell);
}

static nca_parcel take(nca_world *w, int x, int y, nca_parcel wanted) {
    nca_parcel cell = cell_at(w, x, y);
    wanted = split_off(&cell, wanted);
    set_cell(w, x, y, &cell);
    return wanted;
}

static nca_parcel add(nca_world *w, int x, int y, nca_parcel offered, double kelvin) {
    const nca_parcel added = heated(fitting(cell_at(w, x, y), &offered), kelvin);
    pour(w, x, y, &added);
    return added;
}

/* The quanta that so many units of a selection are, in a cell. A selector takes each material's share
   plus a dither, rounded down, as in nca/game/cell_loops.py. */
static nca_parcel selected(const nca_world *w, int x, int y, int m, int64_t due, uint32_t dither) {
    if (!is_selector(m)) return only(m, due);
    const nca_parcel cell = cell_at(w, x, y);
    nca_parcel mix = of_phases(&cell, phase_of(m), phase_of(m));
    const int64_t all = units_in(&mix, m);
    for (int own = 0; own < NCA_MATERIALS; own++) {
        const int64_t fine = all ? share_of(mix.quanta[own] << DITHER_BITS, least(due, all), all) : 0;
        mix.quanta[own] = (fine + (dither >> (32 - DITHER_BITS))) >> DITHER_BITS;
    }
    return mix;
}

/* As much of some matter of one phase as a pump or a source can press into a cell. Where liquid has
   real pressure, they stall against a cell that is squeezed. */
static nca_parcel pumpable(const nca_world *w, int x, int y, int phase, nca_parcel offered) {
    const nca_parcel cell = cell_at(w, x, y);
    const int64_t total = held(&offered, phase, phase), fill = dense_in(&cell);
    const int64_t stroke = most(FULL - fill, 0) + STROKE * least(most(FULL + STALL - fill, 0), STALL);
    int64_t fits = least(total, space_in(&cell, phase));
    if (INERTIAL && phase != NCA_GAS) fits = least(fits, stroke);
    for (int m = 0; fits < total && m < NCA_MATERIALS; m++)
        offered.quanta[m] = share_of(offered.quanta[m], fits, total);
    return offered;
}

static nca_parcel pump(nca_world *w, int x, int y, int to_x, int to_y, int m, int64_t due,
                       uint32_t dither) {
    const nca_parcel offered = selected(w, x, y, m, due, dither);
    const nca_parcel moved = take(w, x, y, pumpable(w, to_x, to_y, phase_of(m), offered));
    pour(w, to_x, to_y, &moved);
    return moved;
}

/* Energy, or with a negative sign its loss, as far as the limits of temperature. */
static nca_parcel heat(nca_world *w, int x, int y, int64_t quanta) {
    const nca_parcel cell = cell_at(w, x, y);
    const int64_t low = least(energy_at(&cell, MIN_TEMPERATURE) - cell.energy, 0);
    const int64_t high = most(energy_at(&cell, MAX_TEMPERATURE) - cell.energy, 0);
    nca_parcel given = nothing();
    given.energy = is_empty(&cell) ? 0 : least(most(quanta, low), high);
    pour(w, x, y, &given);
    return given;
}

static nca_status check_amount(const nca_world *w, int x, int y, int m, double kg) {
    if (!on_map(w, x, y)) return NCA_OUTSIDE;
    if (!is_selection(m)) return NCA_BAD_MATERIAL;
    return within(kg, 0, MOST) ? NCA_OK : NCA_BAD_NUMBER;
}

nca_status nca_dig(nca_world *w, int x, int y, nca_parcel *dug) {
    if (!on_map(w, x, y)) return NCA_OUTSIDE;
    const nca_parcel vacuum = nothing();
    nca_parcel all = cell_at(w, x, y);
    door *d = door_at(w, x, y);
    if (d) {
        const nca_parcel leaf = leaf_of(d);
        merge(&all, &leaf);
        forget_door(w, d);
    }
    set_cell(w, x, y, &vacuum);
    enter(w, NCA_BY_DIG, &all, -1);
    if (dug) *dug = all;
    return NCA_OK;
}

/* The quanta in so many kilograms of a mix. Masses are summed from the smallest up. */
static nca_parcel some_of(nca_parcel mix, double kg) {
    double masses[NCA_MATERIALS], sum = 0;
    for (int m = 0; m < NCA_MATERIALS; m++) {
        const double mass = kilograms(&mix, m);
        int i = m;
        for (; i && masses[i - 1] > mass; i--) masses[i] = masses[i - 1];
        masses[i] = mass;
    }
    for (int m = 0; m < NCA_MATERIALS; m++) sum += masses[m];
    for (int m = 0; m < NCA_MATERIALS && kg < sum; m++)
        mix.quanta[m] = nearest((double)mix.quanta[m] * (kg / sum));
    return mix;
}

nca_status nca_take(nca_world *w, int x, int y, double kg, int m, nca_parcel *taken) {
    if (!on_map(w, x, y)) return NCA_OUTSIDE;
    if (m != NCA_NONE && !is_selection(m)) return NCA_BAD_MATERIAL;
    if (!within(kg, 0, MOST)) return NCA_BAD_NUMBER;
    nca_parcel p = cell_at(w, x, y);
    p = m == NCA_NONE ? of_phases(&p, NCA_POWDER, NCA_GAS) : of_phases(&p, phase_of(m), phase_of(m));
    p = take(w, x, y, is_material(m) ? only(m, quanta_of(m, kg)) : some_of(p, kg));
    enter(w, NCA_BY_TAKE, &p, -1);
    if (taken) *taken = p;
    return NCA_OK;
}

/* One cell's worth of a solid. One that froze or is melting may be more, or hold its melt. */
static nca_parcel block_in(const nca_parcel *p) {
    nca_parcel block = nothing();
    int rank = NCA_MATERIALS;
    for (int m = 0; m < NCA_MATERIALS; m++) {
        const material_row *row = materials + m;
        const int64_t count = p->quanta[m], melt = row->melt == NCA_NONE ? 0 : p->quanta[row->melt];
        const int64_t eighths = 8 * (count + melt) / row->full;
        const int uneven = row->melts && count != row->full && eighths >= 7 && eighths < 11;
        if (!count || !is_solid(m) || row->rank > rank || (!uneven && count < row->full)) continue;
        rank = row->rank;
        block = only(m, uneven ? count : row->full);
        if (uneven && melt) block.quanta[row->melt] = melt;
    }
    return block;
}

nca_status nca_put(nca_world *w, int x, int y, const nca_parcel *parcel, nca_parcel *rest) {
    if (!on_map(w, x, y)) return NCA_OUTSIDE;
    const nca_status status = parcel ? check_parcel(parcel) : NCA_BAD_NUMBER;
    if (status) return status;
    nca_parcel left = *parcel, without = left;
    const nca_parcel block = split_off(&without, block_in(parcel));
    if (!is_empty(&block) && !door_at(w, x, y)) {
        const nca_status built = build(w, x, y, &block);
        if (built == NCA_NO_MEMORY) return built;
        if (!built) left = without;
    }
    nca_parcel poured = split_off(&left, fitting(cell_at(w, x, y), &left));
    if (is_empty(&left)) { /* not even a crumb of energy stays behind */
        merge(&poured, &left);
        left = nothing();
    }
    pour(w, x, y, &poured);
    enter(w, NCA_BY_PUT, parcel, 1);
    enter(w, NCA_BY_PUT, &left, -1);
    if (rest) *rest = left;
    return NCA_OK;
}

nca_status nca_add(nca_world *w, int x, int y, int m, double kg, double kelvin, double *added) {
    nca_status status = check_amount(w, x, y, m, kg);
    if (!status) status = is_kelvin(kelvin) ? check_carried(m) : NCA_BAD_NUMBER;
    if (status) return status;
    const nca_parcel p = add(w, x, y, only(m, quanta_of(m, kg)), kelvin);
    enter(w, NCA_BY_ADD, &p, 1);
    if (added) *added = kilograms(&p, m);
    return NCA_OK;
}

nca_status nca_remove(nca_world *w, int x, int y, int m, double kg, double *moved) {
    const nca_status status = check_amount(w, x, y, m, kg);
    if (status) return status;
    const nca_parcel p = take(w, x, y, selected(w, x, y, m, quanta_of(m, kg), HALF));
    enter(w, NCA_BY_REMOVE, &p, -1);
    if (moved) *moved = kilograms(&p, m);
    return NCA_OK;
}

nca_status nca_pump(nca_world *w, int x, int y, int to_x, int to_y, int m, double kg,
                    double *moved) {
    const nca_status status = on_map(w, to_x, to_y) ? check_amount(w, x, y, m, kg) : NCA_OUTSIDE;
    if (status) return status;
    const nca_parcel p = pump(w, x, y, to_x, to_y, m, quanta_of(m, kg), HALF);
    if (moved) *moved = kilograms(&p, m);
    return NCA_OK;
}

nca_status nca_add_heat(nca_world *w, int x, int y, double joules, double *added) {
    if (!on_map(w, x, y)) return NCA_OUTSIDE;
    if (!within(joules, -MOST, MOST)) return NCA_BAD_NUMBER;
    const nca_parcel given = heat(w, x, y, nearest(joules / JOULES));
    enter(w, NCA_BY_ADD_HEAT, &given, 1);
    if (added) *added = (double)given.energy * JOULES;
    return NCA_OK;
}
