/* The checksum: two wrapping sums of a hash of each word that is not zero, keyed by its cell and by
   its plane's name. */

static void sum_word(uint32_t *sums, uint32_t name, int x, int y, uint32_t word) {
    if (!word) return;
    const uint32_t key = mixed(((uint32_t)y << 16 | (uint32_t)x) ^ name), hash = mixed(key + word);
    sums[0] += hash;
    sums[1] += mixed(hash ^ key);
}

static void sum_number(uint32_t *sums, uint32_t name, int x, int y, int64_t number) {
    sum_word(sums, with_text(name, ":low"), x, y, (uint32_t)number);
    sum_word(sums, with_text(name, ":high"), x, y, (uint32_t)((uint64_t)number >> 32));
}

static void sum_parcel(uint32_t *sums, uint32_t prefix, int x, int y, const nca_parcel *p) {
    int64_t energy = p->energy;
    for (int m = 0; m < NCA_MATERIALS; m++) {
        if (p->quanta[m]) sum_number(sums, with_name(prefix, m), x, y, p->quanta[m]);
        energy += p->quanta[m] * materials[m].latent;
    }
    sum_number(sums, with_text(prefix, "energy"), x, y, energy);
}

static uint32_t with_bytes(uint32_t crc, uint64_t number, int count) {
    for (int i = 0; i < count; i++) {
        const uint8_t byte = (uint8_t)(number >> 8 * i);
        crc = crc_of(crc, &byte, 1);
    }
    return crc;
}

static uint32_t with_digits(uint32_t crc, int number) {
    return with_bytes(number > 9 ? with_digits(crc, number / 10) : crc, '0' + number % 10u, 1);
}

static void sum_flow(uint32_t *sums, const flow *f, int index) {
    static const char kinds[][8] = {"source", "drain", "heater", "pump"};
    const uint32_t kind = with_text(0, kinds[f->kind]);
    const char *other = f->kind == HEATER ? "" : f->material == NCA_ANY_GAS ? "gas" : "liquid";
    uint32_t setting = is_material(f->material) ? with_name(0, f->material) : with_text(0, other);
    setting = with_bytes(setting, index, 4);
    setting = with_bytes(with_bytes(setting, f->to_x, 4), f->to_y, 4);
    setting = with_bytes(with_bytes(setting, bits_of(f->rate), 8), bits_of(f->kelvin), 8);
    sum_number(sums, kind, f->x, f->y, (int64_t)setting + 1);
    sum_number(sums, with_digits(with_text(kind, ":carry:"), index), f->x, f->y, f->carry);
}

static void sum_cells(uint32_t *sums, const nca_world *w) {
    const uint32_t low = with_text(0, "energy:low"), high = with_text(0, "energy:high");
    uint32_t masses[NCA_MATERIALS];
    for (int m = 0; m < NCA_MATERIALS; m++) masses[m] = with_name(with_text(0, "mass:"), m);
    for (int y = 0; y < w->height; y++) {
        for (int x = 0; x < w->width; x++) {
            const size_t block = block_at(w, x, y);
            const int lane = x % LANES, solid = w->solids[block].solid[lane];
            const common_block *common = w->common[w->now] + block;
            const uint64_t energy = (uint64_t)(int64_t)common->energy[lane];
            if (solid) sum_word(sums, masses[solid - 1], x, y, w->solids[block].mass[lane]);
            for (int c = 0; c < CHANNELS; c++)
                sum_word(sums, masses[channel_materials[c]], x, y,
                         amounts_in(w, w->now, block, c)[lane]);
            for (int h = 0; h < HIDDEN; h++)
                sum_word(sums, planes[h].key, x, y, common->plane[h][lane]);
            sum_word(sums, low, x, y, (uint32_t)energy);
            sum_word(sums, high, x, y, (uint32_t)(energy >> 32));
        }
    }
}

uint64_t nca_checksum(const nca_world *w) {
    static const char sides[][16] = {"edge:top:", "edge:bottom:", "edge:left:", "edge:right:"};
    uint32_t sums[2] = {0, 0};
    sum_cells(sums, w);
    for (int i = 0; i < w->door_count; i++) {
        const door *d = w->doors + i;
        const nca_parcel leaf = leaf_of(d);
        sum_parcel(sums, with_text(0, "door:"), d->x, d->y, &leaf);
        sum_number(sums, with_text(0, "door:closed"), d->x, d->y, !d->open);
    }
    for (int i = 0; i < w->flow_count; i++) sum_flow(sums, w->flows + i, i);
    for (int side = NCA_TOP; side <= NCA_RIGHT; side++) {
        if (!w->edge_open[side]) continue;
        sum_number(sums, with_text(with_text(0, sides[side]), "open"), 0, 0, 1);
        sum_parcel(sums, with_text(0, sides[side]), 0, 0, w->beyond + side);
        if (w->wind[side] == 0) continue;
        const int64_t wind = (int64_t)with_bytes(0, bits_of(w->wind[side]), 8) + 1;
        sum_number(sums, with_text(with_text(0, sides[side]), "wind:"), 0, 0, wind);
    }
    return (uint64_t)sums[0] << 32 | sums[1];
}
