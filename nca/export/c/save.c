/* Saves: little-endian 32-bit words, and last a hash of them all. docs/export.md gives the order. */

typedef struct {
    uint8_t *bytes; /* NULL, to count only */
    size_t words;
    uint32_t hash;
    int version;
} writer;

static void put_word(writer *out, uint32_t word) {
    for (int i = 0; out->bytes && i < 4; i++)
        out->bytes[4 * out->words + (size_t)i] = (uint8_t)(word >> 8 * i);
    out->hash += mixed(word ^ mixed((uint32_t)++out->words));
}

static void put_long(writer *out, uint64_t number) {
    put_word(out, (uint32_t)number);
    put_word(out, (uint32_t)(number >> 32));
}

static void put_total(writer *out, nca_total total) {
    put_long(out, total.low);
    put_long(out, (uint64_t)total.high);
}

static void put_parcel(writer *out, const nca_parcel *p) {
    for (int m = 0; m < NCA_MATERIALS; m++) put_word(out, (uint32_t)p->quanta[m]);
    put_long(out, (uint64_t)p->energy);
}

/* What must stay the same in a material for its saved quanta and their energy to mean the same. */
static uint32_t traits_of(int m) {
    const material_row *row = materials + m;
    const uint32_t crc = with_bytes(with_bytes(0, row->phase, 4), row->capacity, 4);
    return with_bytes(with_bytes(crc, (uint64_t)row->latent, 8), bits_of(row->quantum), 8);
}

static int is_in_use(const nca_world *w, int channel) {
    EACH_CELL(w) if (amounts_in(w, w->now, block_at(w, x, y), channel)[x % LANES]) return 1;
    return 0;
}

static void put_cells(writer *out, const nca_world *w) {
    const common_block *common = w->common[w->now];
    EACH_CELL(w) put_word(out, w->solids[block_at(w, x, y)].solid[x % LANES]);
    EACH_CELL(w) put_word(out, w->solids[block_at(w, x, y)].mass[x % LANES]);
    for (int c = 0; c < CHANNELS; c++) {
        if (!is_in_use(w, c)) continue;
        put_word(out, channel_materials[c] + 1);
        EACH_CELL(w) put_word(out, amounts_in(w, w->now, block_at(w, x, y), c)[x % LANES]);
    }
    put_word(out, 0);
    if (out->version > 1) put_word(out, HIDDEN);
    for (int h = 0; out->version > 1 && h < HIDDEN; h++) put_word(out, planes[h].key);
    for (int h = 0; h < HIDDEN; h++) {
        EACH_CELL(w) put_word(out, common[block_at(w, x, y)].plane[h][x % LANES]);
    }
    EACH_CELL(w) put_long(out, (uint64_t)(int64_t)common[block_at(w, x, y)].energy[x % LANES]);
}

/* A material is saved by its number from 1, and all else by its own, which is negative. */
static void put_quantity(writer *out, int quantity) {
    put_word(out, (uint32_t)(quantity + (quantity >= NCA_NONE)));
}

static void put_books(writer *out, const nca_world *w) {
    nca_total by_rule[NCA_MATERIALS + 1];
    nca_ledger(w, NCA_BY_RULE, by_rule);
    for (int cause = 0; cause <= START; cause++) {
        const nca_total *account = cause == NCA_BY_RULE ? by_rule : w->books[cause];
        for (int m = 0; m <= NCA_ENERGY; m++) {
            if (!account[m].low && !account[m].high) continue;
            put_word(out, cause_keys[cause]);
            put_word(out, m == NCA_ENERGY ? 0 : m + 1);
            put_total(out, account[m]);
        }
    }
    put_word(out, 0);
    put_word(out, w->door_count);
    for (int i = 0; i < w->door_count; i++) {
        const door *d = w->doors + i;
        const int words[] = {d->x, d->y, d->open, d->solid + 1, (int)d->quanta};
        for (int k = 0; k < COUNT(words); k++) put_word(out, words[k]);
        put_long(out, (uint64_t)d->energy);
    }
    put_word(out, w->issued);
    put_word(out, w->flow_count);
    for (int i = 0; i < w->flow_count; i++) {
        const flow *f = w->flows + i;
        const int words[] = {f->number, f->kind, f->x, f->y, f->to_x, f->to_y};
        for (int k = 0; k < COUNT(words); k++) put_word(out, words[k]);
        put_quantity(out, f->material);
        put_long(out, bits_of(f->rate));
        put_long(out, bits_of(f->kelvin));
        put_word(out, f->carry);
        put_total(out, f->moved);
    }
    for (int side = NCA_TOP; side <= NCA_RIGHT; side++) {
        put_word(out, w->edge_open[side]);
        if (w->edge_open[side]) put_parcel(out, w->beyond + side);
        if (w->edge_open[side] && INERTIAL) put_long(out, bits_of(w->wind[side]));
    }
}

static void put_watches(writer *out, const nca_world *w) {
    put_word(out, w->watched);
    put_word(out, w->watch_count);
    for (int i = 0; i < w->watch_count; i++) {
        const watch *own = w->watches + i;
        const int words[] = {own->number, own->x, own->y, own->rising, own->beyond};
        for (int k = 0; k < COUNT(words); k++) put_word(out, words[k]);
        put_quantity(out, own->quantity);
        put_long(out, bits_of(own->level));
    }
    put_word(out, w->event_count);
    for (int i = 0; i < w->event_count; i++) {
        const nca_event *event = event_at(w, i);
        const int words[] = {event->watch, event->x, event->y};
        put_long(out, (uint64_t)event->tick);
        for (int k = 0; k < COUNT(words); k++) put_word(out, words[k]);
        put_quantity(out, event->quantity);
        put_long(out, bits_of(event->value));
    }
}

/* The first that can hold the world, so that older exports go on reading it. */
static int version_for(const nca_world *w) {
    for (int i = 0; i < w->flow_count; i++)
        if (is_selector(w->flows[i].material)) return NEWEST_SAVE;
    return w->watched ? NEWEST_SAVE : SAVE_VERSION;
}

static size_t put_world(const nca_world *w, void *bytes) {
    writer out = {(uint8_t *)bytes, 0, 0, version_for(w)};
    put_word(&out, SAVE_MAGIC);
    put_word(&out, out.version);
    put_word(&out, w->width);
    put_word(&out, w->height);
    put_long(&out, (uint64_t)w->tick);
    for (int i = 0; out.version > 2 && i < COUNT(saved_options); i++) put_word(&out, saved_options[i]);
    put_word(&out, NCA_MATERIALS);
    for (int m = 0; m < NCA_MATERIALS; m++) {
        put_word(&out, with_name(0, m));
        put_word(&out, traits_of(m));
    }
    put_cells(&out, w);
    put_books(&out, w);
    if (out.version > 2) put_watches(&out, w);
    put_word(&out, out.hash);
    return 4 * out.words;
}

size_t nca_save(const nca_world *w, void *bytes, size_t capacity) {
    const size_t size = put_world(w, NULL);
    return bytes && capacity >= size ? put_world(w, bytes) : size;
}
