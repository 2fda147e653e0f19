/* A tick is a function of nearby cells alone. Where nothing within its reach changed last time,
   nothing will change now, so those tiles sleep, and the result is the same to the bit. */

/* The flags of a tile and of those around it, joined. */
static tile around(const nca_world *w, int row, int column) {
    tile all;
    memset(&all, 0, sizeof all);
    for (int y = larger(row - 1, 0); y < smaller(row + 2, w->tile_rows); y++) {
        for (int x = larger(column - 1, 0); x < smaller(column + 2, w->tile_columns); x++) {
            const tile *t = w->tiles + y * w->tile_columns + x;
            all.awake |= t->awake;
            all.stirred |= t->stirred;
            all.rare |= t->rare;
            all.candidate |= t->candidate;
        }
    }
    return all;
}

static int holds_rare(const nca_world *w, int index) {
    const window at = window_over(w, index, index);
    int32_t any = 0;
    for (int y = at.top; y < at.bottom && !any; y++)
        for (size_t b = block_at(w, at.left, y); b < block_at(w, at.right, y); b++)
            for (int slot = 0; slot < RARE; slot++)
                for (int lane = 0; lane < LANES; lane++) any |= at.rare[b].plane[slot][lane];
    return any != 0;
}

static void move_matter(nca_world *w, int stage) {
    const int count = w->tile_rows * w->tile_columns;
    for (tile *t = w->tiles; t < w->tiles + count; t++)
        t->awake = (uint8_t)(t->changed ? STAGES : larger(t->awake - 1, 0));
    for (int i = 0; i < count; i++) {
        const tile near_by = around(w, i / w->tile_columns, i % w->tile_columns);
        w->tiles[i].job = (uint8_t)(near_by.awake ? stage + (near_by.rare ? FULL_JOB : COMMON_JOB) : 0);
        w->tiles[i].lively = near_by.stirred;
    }
    for (tile *t = w->tiles; t < w->tiles + count; t++) {
        w->drawings[t - w->tiles].is_stale |= t->changed;
        t->changed = 0;
        t->last_job = t->job;
        if (!t->job) continue;
        t->stirred = 0;
        if (stage == STAGES - 1) t->candidate = 0;
        w->awake += !t->computed;
        t->computed = 1;
    }
    run_jobs(w, 0);
    w->now = !w->now;
    for (int i = 0; RARE && i < count; i++) {
        tile *t = w->tiles + i;
        if (t->last_job == FULL_JOB + stage)
            t->rare = (uint8_t)((t->rare & 1 << !w->now) | holds_rare(w, i) << w->now);
    }
}

/* Takes in what the conversions made of a cell. A closed door goes with its leaf. */
static void commit_cell(nca_world *w, int x, int y) {
    const size_t block = block_at(w, x, y);
    const int lane = x % LANES, next = !w->now;
    const int solid = w->converted[block].solid[lane], mass = w->converted[block].mass[lane];
    const wide_word energy = w->common[next][block].energy[lane];
    int differs = mass != w->solids[block].mass[lane];
    differs |= energy != w->common[w->now][block].energy[lane];
    for (int c = 0; c < CHANNELS; c++)
        differs |= amounts_in(w, next, block, c)[lane] != amounts_in(w, w->now, block, c)[lane];
    for (int i = 0; i < CONVERSION_PLANES; i++) {
        int32_t *own = w->common[w->now][block].plane[conversion_planes[i]] + lane;
        const int32_t value = w->common[next][block].plane[conversion_planes[i]][lane];
        differs |= *own != value;
        *own = value;
    }
    if (!differs) return;
    door *d = solid != w->solids[block].solid[lane] ? door_at(w, x, y) : NULL;
    if (d && !d->open) forget_door(w, d);
    set_solid(w, x, y, solid - 1, mass);
    for (int c = 0; c < CHANNELS; c++) set_amount(w, x, y, c, amounts_in(w, next, block, c)[lane]);
    set_energy(w, x, y, (int64_t)energy);
    wake(w, x, y);
}

/* Whether a tile has blocks at or next to a candidate. With `commit`, takes in their cells. */
static int visit_candidates(nca_world *w, int index, int commit) {
    const window at = window_over(w, index, index);
    for (int y = at.top; y < at.bottom; y++) {
        for (int x = at.left; x < at.right; x += LANES) {
            if (!near_candidate(&at, x, y)) continue;
            if (!commit) return 1;
            for (int cell = x; cell < smaller(x + LANES, w->width); cell++) commit_cell(w, cell, y);
        }
    }
    return 0;
}

/* Phase changes and reactions. They read this copy of the map, and draft in the other. */
static void convert(nca_world *w) {
    const int count = w->tile_rows * w->tile_columns;
    int any = 0;
    for (int i = 0; i < count; i++) {
        tile *t = w->tiles + i;
        const int due = t->computed && around(w, i / w->tile_columns, i % w->tile_columns).candidate &&
                        visit_candidates(w, i, 0);
        t->job = t->last_job = (uint8_t)(due ? CONVERSION_JOB : 0);
        t->computed = 0;
        any |= due;
    }
    if (!any) return;
    run_jobs(w, 1);
    for (int i = 0; i < count; i++)
        if (w->tiles[i].last_job) visit_candidates(w, i, 1);
    for (const worker *own = w->workers; own < w->workers + w->threads; own++) {
        for (const booking *b = bookings; b < bookings + COUNT(bookings); b++)
            add_total(&w->books[b->cause][b->material], product_of(own->lots[b->move], b->each));
        memset(own->lots, 0, (MOVES + 1) * sizeof *own->lots);
    }
}

void nca_step(nca_world *w, int ticks) {
    for (; ticks > 0; ticks--) {
        for (int i = 0; i < w->flow_count; i++) run_flow(w, w->flows + i);
        run_edges(w, 1);
        w->awake = 0;
        for (int turn = 0; turn < SUBSTEPS * STAGES; turn++) move_matter(w, turn % STAGES);
        convert(w);
        if (INERTIAL) run_edges(w, 0);
        w->tick++;
        run_watches(w);
    }
}
