/* Matter and its heat, and what a cell can take of it. */

static int is_material(int m) { return m >= 0 && m < NCA_MATERIALS; }
static int is_solid(int m) { return is_material(m) && materials[m].phase == NCA_SOLID; }
static int is_mobile(int m) { return is_material(m) && materials[m].phase != NCA_SOLID; }
static int is_selector(int m) { return m == NCA_ANY_GAS || m == NCA_ANY_LIQUID; }
static int is_kelvin(double k) { return within(k, MIN_TEMPERATURE, MAX_TEMPERATURE); }

static nca_status check_carried(int m) {
    if (!is_mobile(m)) return NCA_BAD_MATERIAL;
    return materials[m].channel == NCA_NONE ? NCA_NOT_CARRIED : NCA_OK;
}

/* What can be taken, removed or pumped. */
static int is_selection(int m) { return is_mobile(m) || is_selector(m); }
static int phase_of(int m) {
    return m == NCA_ANY_GAS ? NCA_GAS : m == NCA_ANY_LIQUID ? NCA_LIQUID : materials[m].phase;
}

/* A selector's materials have different quanta, so it counts in a far smaller unit. */
static double unit_of(int m) { return is_selector(m) ? WEIGHT_QUANTUM : materials[m].quantum; }
static int64_t quanta_of(int m, double kg) { return nearest(kg / unit_of(m)); }

static int64_t units_in(const nca_parcel *p, int selection) {
    int64_t weight = 0;
    if (!is_selector(selection)) return p->quanta[selection];
    for (int m = 0; m < NCA_MATERIALS; m++)
        if (materials[m].phase == phase_of(selection)) weight += p->quanta[m] * materials[m].weight;
    return weight;
}

static double kilograms(const nca_parcel *p, int m) { return (double)units_in(p, m) * unit_of(m); }

static int64_t capacity_of(const nca_parcel *p) {
    int64_t capacity = 0;
    for (int m = 0; m < NCA_MATERIALS; m++) capacity += p->quanta[m] * materials[m].capacity;
    return capacity;
}

static int64_t energy_at(const nca_parcel *p, double kelvin) {
    return nearest((double)capacity_of(p) * kelvin / HEAT_SCALE);
}

static double kelvin_of(const nca_parcel *p) {
    return (double)p->energy * HEAT_SCALE / (double)most(capacity_of(p), 1);
}

static nca_parcel only(int m, int64_t quanta) {
    nca_parcel p = nothing();
    p.quanta[m] = quanta;
    return p;
}

static nca_parcel heated(nca_parcel p, double kelvin) {
    p.energy = energy_at(&p, kelvin);
    return p;
}

/* The quanta of the phases from `first` to `last`, without their heat. */
static nca_parcel of_phases(const nca_parcel *p, int first, int last) {
    nca_parcel some = nothing();
    for (int m = 0; m < NCA_MATERIALS; m++)
        if (materials[m].phase >= first && materials[m].phase <= last)
            some.quanta[m] = p->quanta[m];
    return some;
}

static int64_t held(const nca_parcel *p, int first, int last) {
    int64_t sum = 0;
    for (int m = 0; m < NCA_MATERIALS; m++)
        if (materials[m].phase >= first && materials[m].phase <= last) sum += p->quanta[m];
    return sum;
}

static int64_t dense_in(const nca_parcel *p) { return held(p, NCA_POWDER, NCA_LIQUID); }
static int64_t gas_in(const nca_parcel *p) { return held(p, NCA_GAS, NCA_GAS); }
static int is_empty(const nca_parcel *p) { return !held(p, NCA_SOLID, NCA_GAS); }

static void merge(nca_parcel *into, const nca_parcel *p) {
    for (int m = 0; m < NCA_MATERIALS; m++) into->quanta[m] += p->quanta[m];
    into->energy += p->energy;
}

/* Takes up to the wanted quanta out of a parcel, with their share of the heat. */
static nca_parcel split_off(nca_parcel *from, nca_parcel wanted) {
    const int64_t capacity = capacity_of(from);
    for (int m = 0; m < NCA_MATERIALS; m++) {
        wanted.quanta[m] = least(wanted.quanta[m], from->quanta[m]);
        from->quanta[m] -= wanted.quanta[m];
    }
    wanted.energy = capacity ? share_of(from->energy, capacity_of(&wanted), capacity) : 0;
    from->energy -= wanted.energy;
    return wanted;
}

static int lets_in(int solid, int phase) {
    return solid_table[ADMITS_ROW][solid + 1] >= phase_levels[phase];
}

static int64_t space_in(const nca_parcel *cell, int phase) {
    if (!lets_in(solid_in(cell), phase)) return 0;
    return most(phase == NCA_GAS ? MAX_GAS - gas_in(cell) : MAX_FILL - dense_in(cell), 0);
}

/* As much of some mobile matter as a cell can take. Within a phase, the mix is kept. */
static nca_parcel fitting(nca_parcel cell, const nca_parcel *offered) {
    nca_parcel fits = nothing();
    for (int phase = NCA_POWDER; phase <= NCA_GAS; phase++) {
        const int64_t total = held(offered, phase, phase);
        const int64_t space = total ? least(space_in(&cell, phase), total) : 0;
        for (int m = 0; space && m < NCA_MATERIALS; m++) {
            if (materials[m].phase != phase) continue;
            fits.quanta[m] = share_of(offered->quanta[m], space, total);
            cell.quanta[m] += fits.quanta[m];
        }
    }
    return fits;
}

/* Whether its energy could come near to overflowing. */
static int is_past_counting(const nca_parcel *p) {
    double capacity = 0;
    for (int m = 0; m < NCA_MATERIALS; m++) capacity += (double)p->quanta[m] * materials[m].capacity;
    return capacity * MOST_STORED / HEAT_SCALE >= (double)PLENTY;
}

/* Whether a parcel from outside has amounts and a temperature that the world can hold. */
static nca_status check_parcel(const nca_parcel *p) {
    for (int m = 0; m < NCA_MATERIALS; m++) {
        if (p->quanta[m] < 0) return NCA_BAD_NUMBER;
        if (p->quanta[m] && is_mobile(m) && check_carried(m)) return NCA_NOT_CARRIED;
    }
    if (is_past_counting(p)) return NCA_BAD_NUMBER;
    const int warm = p->energy >= most(energy_at(p, LEAST_STORED) - MAX_CRUMBS, 0);
    return warm && p->energy <= energy_at(p, MOST_STORED) + MAX_CRUMBS ? NCA_OK : NCA_BAD_NUMBER;
}

int nca_material(const char *name) {
    for (int m = 0; name && m < NCA_MATERIALS; m++)
        if (strlen(name) == materials[m].name_length && !strcmp(name, materials[m].name)) return m;
    return NCA_NONE;
}

const char *nca_material_name(int m) { return is_material(m) ? materials[m].name : NULL; }
int nca_material_phase(int m) { return is_material(m) ? materials[m].phase : NCA_NONE; }
uint32_t nca_material_colour(int m) { return is_material(m) ? materials[m].colour : 0; }
double nca_quantum(int m) {
    return m == NCA_ENERGY ? JOULES : is_material(m) ? materials[m].quantum : 0;
}
double nca_full_mass(int m) { return is_material(m) ? materials[m].full * materials[m].quantum : 0; }
int nca_carries(int m) { return is_solid(m) || !check_carried(m); }
int nca_material_count(void) { return NCA_MATERIALS; }
