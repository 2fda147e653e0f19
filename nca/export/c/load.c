/* Loading a save. Everything is checked against the limits that the kernels rely on. */

typedef struct {
    const uint8_t *bytes;
    size_t words, next;
    nca_status status; /* the first fault */
    int version;
    uint32_t material_count;
    int own[MAX_MATERIALS]; /* what each of the save's materials is here, or NCA_NONE */
} reader;

static int require(reader *in, int holds, nca_status otherwise) {
    if (!holds && !in->status) in->status = otherwise;
    return !in->status;
}

static uint32_t get_word(reader *in) {
    if (!require(in, in->next < in->words, NCA_BAD_SAVE)) return 0;
    const uint8_t *b = in->bytes + 4 * in->next++;
    return b[0] | (uint32_t)b[1] << 8 | (uint32_t)b[2] << 16 | (uint32_t)b[3] << 24;
}

static int get_between(reader *in, int low, int high) {
    const int32_t number = (int32_t)get_word(in);
    return require(in, number >= low && number <= high, NCA_BAD_SAVE) ? number : low;
}

static uint64_t get_long(reader *in) {
    const uint64_t low = get_word(in);
    return low | (uint64_t)get_word(in) << 32;
}

static int64_t get_count(reader *in) {
    const uint64_t number = get_long(in);
    return require(in, number < (uint64_t)PLENTY, NCA_BAD_SAVE) ? (int64_t)number : 0;
}

static double get_double(reader *in) {
    const uint64_t bits = get_long(in);
    double number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static nca_total get_total(reader *in) {
    nca_total total;
    total.low = get_long(in);
    total.high = (int64_t)get_long(in);
    return total;
}

static int get_material(reader *in) {
    const int number = get_between(in, 0, (int)in->material_count);
    const int m = number ? in->own[number - 1] : NCA_NONE;
    require(in, !number || m != NCA_NONE, NCA_OTHER_TABLE);
    return m;
}

/* The reverse of put_quantity. */
static int get_quantity(reader *in) {
    reader ahead = *in;
    return (int32_t)get_word(&ahead) < NCA_NONE ? (int32_t)get_word(in) : get_material(in);
}

static void get_table(reader *in) {
    in->material_count = (uint32_t)get_between(in, 0, MAX_MATERIALS);
    for (uint32_t i = 0; i < in->material_count; i++) {
        const uint32_t name = get_word(in), traits = get_word(in);
        in->own[i] = NCA_NONE;
        for (int m = 0; m < NCA_MATERIALS; m++)
            if (with_name(0, m) == name && traits_of(m) == traits) in->own[i] = m;
    }
}

static int is_possible(const nca_parcel *cell) {
    const int64_t capacity = capacity_of(cell);
    return dense_in(cell) <= MAX_FILL && gas_in(cell) <= MAX_GAS && capacity <= MAX_CAPACITY &&
           cell->energy <= energy_at(cell, MOST_STORED) + MAX_CRUMBS + 1;
}

/* A plane that the save lacks keeps its default. One that this export lacks must be empty. */
static void get_planes(reader *in, nca_world *w) {
    const int count = in->version > 1 ? get_between(in, 0, MAX_SIDE) : COUNT(first_plane_keys);
    reader keys = *in;
    int pressed = 0; /* whether it has the inertial physics' pressures, which cannot be made up */
    for (int i = 0; in->version > 1 && i < count; i++) get_word(in);
    for (int i = 0; i < count && !in->status; i++) {
        const uint32_t key = in->version > 1 ? get_word(&keys) : first_plane_keys[i];
        int h = 0;
        while (h < HIDDEN && planes[h].key != key) h++;
        pressed |= h == LASTING_PLANE;
        EACH_CELL(w) {
            if (h < HIDDEN) *plane_at(w, x, y, h) = get_between(in, planes[h].low, planes[h].high);
            else require(in, !get_word(in), NCA_OTHER_TABLE);
        }
    }
    require(in, pressed || !INERTIAL, NCA_OTHER_TABLE);
}

static void get_cells(reader *in, nca_world *w) {
    EACH_CELL(w) {
        const int solid = get_material(in);
        if (require(in, solid == NCA_NONE || is_solid(solid), NCA_BAD_SAVE))
            set_solid(w, x, y, solid, 0);
    }
    EACH_CELL(w) {
        const int solid = nca_solid(w, x, y), there = solid != NCA_NONE;
        set_solid(w, x, y, solid, get_between(in, there, there ? INT32_MAX : 0));
    }
    for (int m; (m = get_material(in)) != NCA_NONE;) {
        if (!require(in, !check_carried(m), is_solid(m) ? NCA_BAD_SAVE : NCA_NOT_CARRIED)) return;
        EACH_CELL(w) set_amount(w, x, y, materials[m].channel, get_between(in, 0, MAX_GAS));
    }
    get_planes(in, w);
    EACH_CELL(w) {
        set_energy(w, x, y, get_count(in));
        const nca_parcel cell = cell_at(w, x, y);
        if (!require(in, is_possible(&cell), NCA_BAD_SAVE)) return;
    }
}

static void get_ledger(reader *in, nca_world *w) {
    for (uint32_t key; (key = get_word(in)) != 0;) {
        const int m = get_material(in);
        int cause = 0;
        while (cause <= START && cause_keys[cause] != key) cause++;
        if (require(in, cause <= START, NCA_NEWER_SAVE))
            w->books[cause][m == NCA_NONE ? NCA_ENERGY : m] = get_total(in);
    }
}

static void get_door(reader *in, nca_world *w) {
    door d;
    d.x = get_between(in, 0, w->width - 1);
    d.y = get_between(in, 0, w->height - 1);
    d.open = get_between(in, 0, 1);
    d.solid = get_material(in);
    d.quanta = get_between(in, d.open, d.open ? INT32_MAX : 0);
    d.energy = get_count(in);
    const nca_parcel leaf = leaf_of(&d);
    const int is_shut = d.solid == NCA_NONE && !d.energy && nca_solid(w, d.x, d.y) != NCA_NONE;
    const int whole = d.open ? is_solid(d.solid) : is_shut;
    if (require(in, whole && is_possible(&leaf) && !door_at(w, d.x, d.y), NCA_BAD_SAVE) &&
        require(in, !make_room_for_door(w), NCA_NO_MEMORY))
        w->doors[w->door_count++] = d;
}

/* Flows and watches are listed in the order of their numbers. */
static int get_number_after(reader *in, int last, int issued) {
    const int number = get_between(in, 1, issued);
    require(in, number > last, NCA_BAD_SAVE);
    return number;
}

/* What a call would refuse is damage in a save. */
static void require_added(reader *in, nca_status status) {
    require(in, !status, status == NCA_NO_MEMORY || status == NCA_NOT_CARRIED ? status : NCA_BAD_SAVE);
}

static void get_flow(reader *in, nca_world *w) {
    flow f;
    f.number = get_number_after(in, w->flow_count ? w->flows[w->flow_count - 1].number : 0, w->issued);
    f.kind = get_between(in, SOURCE, PUMP);
    f.x = (int32_t)get_word(in);
    f.y = (int32_t)get_word(in);
    f.to_x = (int32_t)get_word(in);
    f.to_y = (int32_t)get_word(in);
    f.material = get_quantity(in);
    f.rate = get_double(in);
    f.kelvin = get_double(in);
    f.carry = get_word(in);
    f.moved = get_total(in);
    if (!in->status) require_added(in, add_flow(w, f));
}

static void get_edge(reader *in, nca_parcel *beyond) {
    for (uint32_t i = 0; i < in->material_count; i++) {
        const int quanta = get_between(in, 0, MAX_GAS), m = in->own[i];
        if (quanta && require(in, m != NCA_NONE, NCA_OTHER_TABLE) &&
            require(in, materials[m].phase == NCA_GAS, NCA_BAD_SAVE) &&
            require(in, !check_carried(m), NCA_NOT_CARRIED))
            beyond->quanta[m] = quanta;
    }
    beyond->energy = get_count(in);
    require(in, is_possible(beyond) && !check_parcel(beyond), NCA_BAD_SAVE);
}

static void get_watch(reader *in, nca_world *w) {
    watch own;
    const int last = w->watch_count ? w->watches[w->watch_count - 1].number : 0;
    own.number = get_number_after(in, last, w->watched);
    own.x = (int32_t)get_word(in);
    own.y = (int32_t)get_word(in);
    own.rising = get_between(in, 0, 1);
    own.beyond = get_between(in, 0, 1);
    own.quantity = get_quantity(in);
    own.level = get_double(in);
    if (!in->status) require_added(in, add_watch(w, own));
}

static void get_event(reader *in, nca_world *w) {
    nca_event event;
    event.tick = get_count(in);
    event.watch = get_between(in, 1, w->watched);
    event.x = get_between(in, 0, w->width - 1);
    event.y = get_between(in, 0, w->height - 1);
    event.quantity = get_quantity(in);
    event.value = get_double(in);
    if (require(in, can_be_watched(event.quantity) && within(event.value, 0, MOST), NCA_BAD_SAVE) &&
        require(in, !make_room_for_events(w), NCA_NO_MEMORY))
        add_event(w, event);
}

static void get_watches(reader *in, nca_world *w) {
    w->watched = get_between(in, 0, INT32_MAX);
    for (int n = get_between(in, 0, w->watched); n && !in->status; n--) get_watch(in, w);
    for (int n = get_between(in, 0, MAX_EVENTS); n && !in->status; n--) get_event(in, w);
}

static int is_whole(reader in) {
    writer again = {NULL, 0, 0, 0};
    while (in.next + 1 < in.words) put_word(&again, get_word(&in));
    return get_word(&in) == again.hash;
}

nca_status nca_load_with(const nca_allocator *allocator, const void *bytes, size_t size,
                         nca_world **world) {
    reader in = {(const uint8_t *)bytes, bytes ? size / 4 : 0, 0, NCA_OK, 0, 0, {0}};
    const reader start = in;
    if (world) *world = NULL;
    require(&in, get_word(&in) == SAVE_MAGIC, NCA_BAD_SAVE);
    in.version = get_between(&in, 1, INT32_MAX);
    require(&in, in.version <= NEWEST_SAVE, NCA_NEWER_SAVE);
    const int width = get_between(&in, 1, MAX_SIDE), height = get_between(&in, 1, MAX_SIDE);
    const int fits = (uint64_t)width * (uint64_t)height * 4 <= in.words;
    if (!require(&in, fits && size % 4 == 0 && is_whole(start), NCA_BAD_SAVE)) return in.status;
    const nca_status made = nca_create_with(allocator, width, height, world);
    if (made) return made;
    nca_world *w = *world;
    w->tick = get_count(&in);
    /* The options that it was exported with are for Python. */
    for (int n = in.version > 2 ? get_between(&in, 0, MAX_SIDE) : 0; n; n--) get_word(&in);
    get_table(&in);
    get_cells(&in, w);
    get_ledger(&in, w);
    for (int n = get_between(&in, 0, MAX_CELLS); n && !in.status; n--) get_door(&in, w);
    w->issued = get_between(&in, 0, INT32_MAX);
    for (int n = get_between(&in, 0, w->issued); n && !in.status; n--) get_flow(&in, w);
    for (int side = NCA_TOP; side <= NCA_RIGHT; side++) {
        if (!(w->edge_open[side] = get_between(&in, 0, 1))) continue;
        get_edge(&in, w->beyond + side);
        if (INERTIAL) require(&in, !nca_set_wind(w, (nca_side)side, get_double(&in)), NCA_BAD_SAVE);
    }
    if (in.version > 2) get_watches(&in, w);
    if (!require(&in, in.next + 1 == in.words, NCA_BAD_SAVE)) nca_destroy(w), *world = NULL;
    return in.status;
}

nca_status nca_load(const void *bytes, size_t size, nca_world **world) {
    return nca_load_with(NULL, bytes, size, world);
}
