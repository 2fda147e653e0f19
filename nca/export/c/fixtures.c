/* Doors, standing flows and the map's edges. */

static nca_status make_room_for_door(nca_world *w) {
    void *grown = with_room(&w->allocator, w->doors, w->door_count, sizeof(door));
    if (grown) w->doors = (door *)grown;
    return grown ? NCA_OK : NCA_NO_MEMORY;
}

static door closed_door(int x, int y) {
    const door closed = {x, y, 0, NCA_NONE, 0, 0};
    return closed;
}

nca_status nca_add_door(nca_world *w, int x, int y, int solid) {
    if (!on_map(w, x, y)) return NCA_OUTSIDE;
    if (door_at(w, x, y)) return NCA_OCCUPIED;
    const nca_parcel cell = cell_at(w, x, y);
    const int there = solid_in(&cell);
    if (solid == NCA_NONE) solid = there == NCA_NONE ? nca_material("wood") : there;
    nca_status status = is_solid(solid) ? make_room_for_door(w) : NCA_BAD_MATERIAL;
    if (!status && solid != there) {
        const double capacity = (double)capacity_of(&cell);
        double kelvin = capacity > 0 ? (double)cell.energy * HEAT_SCALE / capacity : ROOM_TEMPERATURE;
        if (!is_kelvin(kelvin)) kelvin = kelvin < MIN_TEMPERATURE ? MIN_TEMPERATURE : MAX_TEMPERATURE;
        status = nca_build(w, x, y, solid, kelvin);
    }
    if (!status) w->doors[w->door_count++] = closed_door(x, y);
    return status;
}

nca_status nca_set_door(nca_world *w, int x, int y, int open) {
    door *d = door_at(w, x, y);
    if (!d) return on_map(w, x, y) ? NCA_NOT_FOUND : NCA_OUTSIDE;
    if (d->open == (open != 0)) return NCA_OK;
    if (open) {
        nca_parcel leaf = cell_at(w, x, y);
        leaf = take(w, x, y, of_phases(&leaf, NCA_SOLID, NCA_SOLID));
        d->open = 1;
        d->solid = solid_in(&leaf);
        d->quanta = held(&leaf, NCA_SOLID, NCA_SOLID);
        d->energy = leaf.energy;
        return NCA_OK;
    }
    const nca_parcel leaf = leaf_of(d);
    const nca_status status = build(w, x, y, &leaf);
    if (!status) *d = closed_door(x, y);
    return status;
}

int nca_door(const nca_world *w, int x, int y) {
    const door *d = door_at(w, x, y);
    return d ? d->open : NCA_NONE;
}

int nca_doors(const nca_world *w, int32_t *cells, int capacity) {
    for (int i = 0; cells && i < smaller(capacity, w->door_count); i++)
        *cells++ = w->doors[i].x, *cells++ = w->doors[i].y;
    return w->door_count;
}

static int is_rate(int kind, double rate) { return within(rate, kind == HEATER ? -MOST : 0, MOST); }

static nca_status add_flow(nca_world *w, flow f) {
    if (!on_map(w, f.x, f.y) || !on_map(w, f.to_x, f.to_y)) return NCA_OUTSIDE;
    if (f.kind == HEATER ? f.material != NCA_NONE : !is_selection(f.material)) return NCA_BAD_MATERIAL;
    if (!is_rate(f.kind, f.rate) || (f.kind == SOURCE ? !is_kelvin(f.kelvin) : f.kelvin != 0))
        return NCA_BAD_NUMBER;
    if (f.kind == SOURCE && check_carried(f.material)) return check_carried(f.material);
    void *grown = with_room(&w->allocator, w->flows, w->flow_count, sizeof f);
    if (!grown) return NCA_NO_MEMORY;
    w->flows = (flow *)grown;
    w->flows[w->flow_count++] = f;
    return NCA_OK;
}

static nca_status stand(nca_world *w, int kind, int x, int y, int to_x, int to_y, int m,
                        double rate, double kelvin, int *number) {
    if (w->issued == INT32_MAX) return NCA_BAD_NUMBER;
    const flow f = {w->issued + 1, kind, x, y, to_x, to_y, m, rate, kelvin, 0, {0, 0}};
    const nca_status status = add_flow(w, f);
    if (!status) w->issued = f.number;
    if (!status && number) *number = f.number;
    return status;
}

nca_status nca_add_source(nca_world *w, int x, int y, int m, double rate, double kelvin,
                          int *number) {
    return stand(w, SOURCE, x, y, 0, 0, m, rate, kelvin, number);
}

nca_status nca_add_drain(nca_world *w, int x, int y, int m, double rate, int *number) {
    return stand(w, DRAIN, x, y, 0, 0, m, rate, 0, number);
}

nca_status nca_add_pump(nca_world *w, int x, int y, int to_x, int to_y, int m, double rate,
                        int *number) {
    return stand(w, PUMP, x, y, to_x, to_y, m, rate, 0, number);
}

nca_status nca_add_heater(nca_world *w, int x, int y, double watts, int *number) {
    return stand(w, HEATER, x, y, 0, 0, NCA_NONE, watts, 0, number);
}

static flow *flow_numbered(const nca_world *w, int number) {
    for (int i = 0; i < w->flow_count; i++)
        if (w->flows[i].number == number) return w->flows + i;
    return NULL;
}

static double quantum_of(const flow *f) {
    return f->kind == HEATER ? JOULES : unit_of(f->material);
}

nca_status nca_set_rate(nca_world *w, int number, double rate) {
    flow *f = flow_numbered(w, number);
    if (!f) return NCA_NOT_FOUND;
    if (!is_rate(f->kind, rate)) return NCA_BAD_NUMBER;
    f->rate = rate;
    return NCA_OK;
}

nca_status nca_remove_source(nca_world *w, int number) {
    flow *f = flow_numbered(w, number);
    if (!f) return NCA_NOT_FOUND;
    memmove(f, f + 1, (size_t)(w->flows + --w->flow_count - f) * sizeof *f);
    return NCA_OK;
}

nca_status nca_source_total(const nca_world *w, int number, double *moved) {
    const flow *f = flow_numbered(w, number);
    if (f && moved) *moved = nca_total_value(f->moved) * quantum_of(f);
    return f ? NCA_OK : NCA_NOT_FOUND;
}

int nca_sources(const nca_world *w, int32_t *numbers, int capacity) {
    for (int i = 0; numbers && i < smaller(capacity, w->flow_count); i++) numbers[i] = w->flows[i].number;
    return w->flow_count;
}

/* The units that a flow is to move in this tick. Less than a quantum is carried over. What a flow is
   blocked from moving is not. A selector's carry is its dither, which turns by the golden ratio. */
static int64_t next_due(flow *f) {
    const double each = size_of(f->rate) / TICKS_PER_SECOND / quantum_of(f);
    const int64_t whole = each < (double)PLENTY ? (int64_t)each : PLENTY;
    int64_t owed = whole < PLENTY ? nearest((each - (double)whole) * TWO_TO_32) : 0;
    if (!is_selector(f->material)) f->carry = (uint32_t)(owed += f->carry);
    else if (whole + (owed >> 32)) f->carry += GOLDEN;
    return whole + (owed >> 32);
}

static void run_flow(nca_world *w, flow *f) {
    const uint32_t dither = f->carry;
    const int64_t due = next_due(f);
    const int x = f->x, y = f->y, m = f->material;
    if (!due) return;
    nca_parcel p;
    if (f->kind == HEATER) {
        p = heat(w, x, y, f->rate > 0 ? due : -due);
        enter(w, NCA_BY_HEATER, &p, 1);
    } else if (f->kind == PUMP) {
        p = pump(w, x, y, f->to_x, f->to_y, m, due, dither);
    } else if (f->kind == DRAIN) {
        p = take(w, x, y, selected(w, x, y, m, due, dither));
        enter(w, NCA_BY_DRAIN, &p, -1);
    } else {
        p = add(w, x, y, pumpable(w, x, y, phase_of(m), only(m, due)), f->kelvin);
        enter(w, NCA_BY_SOURCE, &p, 1);
    }
    add_total(&f->moved, product_of(f->kind == HEATER ? p.energy : units_in(&p, m), 1));
}

nca_status nca_open_edge(nca_world *w, nca_side side, const double *pascals, double kelvin) {
    nca_parcel beyond = nothing();
    if ((unsigned)side > NCA_RIGHT || !is_kelvin(kelvin)) return NCA_BAD_NUMBER;
    for (int m = 0; pascals && m < NCA_MATERIALS; m++) {
        if (pascals[m] == 0) continue;
        if (materials[m].phase != NCA_GAS) return NCA_BAD_MATERIAL;
        if (!within(pascals[m], 0, 1e12)) return NCA_BAD_NUMBER;
        if (check_carried(m)) return NCA_NOT_CARRIED;
        beyond.quanta[m] =
            nearest(pascals[m] / ATMOSPHERE * ROOM_TEMPERATURE / kelvin * materials[m].full);
    }
    if (gas_in(&beyond) > MAX_GAS) return NCA_BAD_NUMBER;
    w->edge_open[side] = 1;
    w->beyond[side] = heated(beyond, kelvin);
    w->wind[side] = 0;
    return NCA_OK;
}

nca_status nca_set_wind(nca_world *w, nca_side side, double wind) {
    if ((unsigned)side > NCA_RIGHT || !within(wind, -MAX_WIND, MAX_WIND)) return NCA_BAD_NUMBER;
    if (wind != 0 && !(INERTIAL && w->edge_open[side] && gas_in(w->beyond + side)))
        return NCA_NOT_FOUND;
    w->wind[side] = wind != 0 ? wind : 0;
    return NCA_OK;
}

/* The place of one of the cells along an edge, if it has so many. */
static int along_edge(const nca_world *w, int side, int i, int *x, int *y) {
    const int level = side == NCA_TOP || side == NCA_BOTTOM;
    *x = level ? i : side == NCA_LEFT ? 0 : w->width - 1;
    *y = !level ? i : side == NCA_TOP ? 0 : w->height - 1;
    return on_map(w, *x, *y);
}

nca_status nca_close_edge(nca_world *w, nca_side side) {
    if ((unsigned)side > NCA_RIGHT) return NCA_BAD_NUMBER;
    for (int i = 0, x, y; INERTIAL && w->edge_open[side] && along_edge(w, side, i, &x, &y); i++)
        mark_reservoir(w, x, y, 0, 0);
    w->edge_open[side] = 0;
    w->wind[side] = 0;
    return NCA_OK;
}

/* Makes each open cell along an edge what lies beyond it. Before a tick of the inertial physics,
   they are `stocked` with all that a wind will draw in it. */
static void run_edges(nca_world *w, int stocked) {
    double strongest = 0;
    for (int side = NCA_TOP; stocked && side <= NCA_RIGHT; side++)
        if (size_of(w->wind[side]) > strongest) strongest = size_of(w->wind[side]);
    for (int side = NCA_TOP; side <= NCA_RIGHT; side++) {
        for (int i = 0, x, y; w->edge_open[side] && along_edge(w, side, i, &x, &y); i++) {
            const nca_parcel old = cell_at(w, x, y);
            const nca_parcel fresh = INERTIAL ? reservoir(w, x, y, side, strongest) : w->beyond[side];
            if (solid_in(&old) != NCA_NONE || !memcmp(&old, &fresh, sizeof old)) continue;
            set_cell(w, x, y, &fresh);
            enter(w, NCA_BY_EDGE, &old, -1);
            enter(w, NCA_BY_EDGE, &fresh, 1);
        }
    }
}
