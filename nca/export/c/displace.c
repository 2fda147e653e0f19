/* Pushing matter out of cells that are about to be built in, as nca/game/displace.py does. */

/* A search stops once it has reached FARTHEST cells, and each has four neighbours. */
#define MOST_SEEN (4 * FARTHEST + 8)

typedef struct {
    place at;
    nca_parcel cell;
} old_cell;

/* A cell to build in. It is kept apart, since what passes through it may be more than a cell holds. */
typedef struct {
    place at;
    nca_parcel cell;
    int outward; /* the next site on the way out, or one of these two: */
    int count, order[CHANNELS + 1]; /* its moving materials, as they came, which decides the rounding */
} site;
enum { AT_RIM = -1, SHUT_IN = -2 };

/* Other cells are changed as it goes, and put back if it fails. */
typedef struct {
    nca_world *world;
    site *sites;
    int *exits; /* the sites that have a way out, nearest first */
    old_cell *undo;
    int site_count, undo_count;
    int starved; /* of memory */
    place seen[MOST_SEEN], reached[MOST_SEEN];
    int64_t spaces[MOST_SEEN];
} displacement;

static void change_cell(displacement *d, place at, const nca_parcel *cell) {
    void *grown = with_room(&d->world->allocator, d->undo, d->undo_count, sizeof *d->undo);
    d->starved |= !grown;
    if (!grown) return;
    d->undo = (old_cell *)grown;
    d->undo[d->undo_count].at = at;
    d->undo[d->undo_count++].cell = cell_at(d->world, at.x, at.y);
    set_cell(d->world, at.x, at.y, cell);
}

/* Shares a parcel out among some reached cells, in proportion to their spaces. */
static void deal(displacement *d, const site *from, nca_parcel *moving, int first, int end) {
    int64_t unfilled = 0;
    for (int i = first; i < end; i++) unfilled += d->spaces[i];
    for (int i = first; i < end; unfilled -= d->spaces[i++]) {
        const int64_t space = d->spaces[i];
        int64_t total = held(moving, NCA_POWDER, NCA_GAS);
        if (!total || !space) continue;
        /* Quanta are cut from the running sum of the materials, so that they add up exactly. */
        int64_t share = space - share_of(space, most(unfilled - total, 0), unfilled);
        nca_parcel wanted = nothing(), cell = cell_at(d->world, d->reached[i].x, d->reached[i].y);
        for (int k = 0; k < from->count && total; k++) {
            const int m = from->order[k];
            wanted.quanta[m] = share_of(share, moving->quanta[m], total);
            share -= wanted.quanta[m];
            total -= moving->quanta[m];
        }
        wanted = split_off(moving, wanted);
        merge(&cell, &wanted);
        change_cell(d, d->reached[i], &cell);
    }
}

static int is_site(const nca_world *w, place at) {
    return on_map(w, at.x, at.y) && w->marks[index_of(w, at)] & SITE;
}

static int is_way_out(const nca_world *w, place at, int phase) {
    return on_map(w, at.x, at.y) && !is_site(w, at) && lets_in(nca_solid(w, at.x, at.y), phase);
}

/* Into the nearest free room, and then evenly into all within reach. What is left stays in it. */
static void spread(displacement *d, const site *from, nca_parcel *moving, int phase) {
    nca_world *w = d->world;
    /* What the cells so far could not take even at a slight squeeze. Gas gives way without end. */
    int64_t homeless = phase == NCA_GAS ? 0 : held(moving, phase, phase);
    int seen = 1, ring = 0, reached = 1; /* the first is the start, which gets nothing */
    d->seen[0] = d->reached[0] = from->at;
    w->marks[index_of(w, from->at)] |= SEEN;
    while (ring < reached && !is_empty(moving) &&
           reached - 1 < (homeless > 0 && phase != NCA_GAS ? FARTHEST : REACH)) {
        const int next = reached;
        for (int i = 4 * ring; i < 4 * next; i++) {
            const place at = beside(d->reached[i / 4], i % 4);
            if (!on_map(w, at.x, at.y) || w->marks[index_of(w, at)] & SEEN) continue;
            w->marks[index_of(w, d->seen[seen++] = at)] |= SEEN;
            if (!is_way_out(w, at, phase)) continue;
            const nca_parcel cell = cell_at(w, at.x, at.y);
            const int64_t room = most(FULL - dense_in(&cell), 0);
            homeless -= SQUEEZED - dense_in(&cell);
            d->spaces[reached] = phase == NCA_GAS ? space_in(&cell, phase) * room / FULL : room;
            d->reached[reached++] = at;
        }
        ring = next;
        deal(d, from, moving, ring, reached);
    }
    while (seen) w->marks[index_of(w, d->seen[--seen])] &= SITE;
    if (ring == reached && homeless > 0 && phase != NCA_GAS) return;
    for (int i = 1; i < reached; i++) {
        const nca_parcel cell = cell_at(w, d->reached[i].x, d->reached[i].y);
        d->spaces[i] = space_in(&cell, phase);
    }
    deal(d, from, moving, 1, reached);
}

/* Finds each site's way out for a phase, and returns how many have one. */
static int find_exits(displacement *d, int phase) {
    const nca_world *w = d->world;
    int count = 0;
    for (int i = 0; i < d->site_count; i++) {
        site *s = d->sites + i;
        s->outward = SHUT_IN;
        for (int way = 0; way < 4; way++)
            if (is_way_out(w, beside(s->at, way), phase)) s->outward = AT_RIM;
        if (s->outward == AT_RIM) d->exits[count++] = i;
    }
    for (int i = 0; i < count; i++) {
        for (int way = 0; way < 4; way++) {
            const place at = beside(d->sites[d->exits[i]].at, way);
            site *s = is_site(w, at) ? d->sites + w->scratch[index_of(w, at)] : NULL;
            if (!s || s->outward != SHUT_IN) continue;
            s->outward = d->exits[i];
            d->exits[count++] = (int)(s - d->sites);
        }
    }
    return count;
}

/* From the inside out, so that each site hands on what the deeper ones gave it. */
static nca_status make_way(displacement *d, int phase) {
    int count = find_exits(d, phase);
    for (site *s = d->sites; s < d->sites + d->site_count; s++) {
        s->count = 0;
        for (int c = 0; c < CHANNELS; c++) {
            const int m = channel_materials[c];
            if (materials[m].phase == phase && s->cell.quanta[m]) s->order[s->count++] = m;
        }
        if (s->count && s->outward == SHUT_IN) return NCA_NO_ROOM;
    }
    while (count--) {
        site *s = d->sites + d->exits[count];
        nca_parcel moving = split_off(&s->cell, of_phases(&s->cell, phase, phase));
        if (s->outward == AT_RIM) {
            if (!is_empty(&moving)) spread(d, s, &moving, phase);
            if (d->starved || !is_empty(&moving)) return d->starved ? NCA_NO_MEMORY : NCA_NO_ROOM;
            continue;
        }
        site *next = d->sites + s->outward;
        for (int k = 0; k < s->count; k++)
            if (!next->cell.quanta[s->order[k]]) next->order[next->count++] = s->order[k];
        merge(&next->cell, &moving);
        if (is_past_counting(&next->cell)) return NCA_NO_ROOM;
    }
    return NCA_OK;
}

/* Puts a solid in each of these cells, and pushes aside what it shuts out. A cell that is listed
   twice is built once, so `count` receives how many there were. */
static nca_status build_all(nca_world *w, const int32_t *cells, int *count, const nca_parcel *solid) {
    for (int i = 0; i < *count; i++)
        if (nca_solid(w, cells[2 * i], cells[2 * i + 1]) != NCA_NONE) return NCA_OCCUPIED;
    const uint64_t bytes = sizeof(displacement) + (uint64_t)*count * (sizeof(site) + sizeof(int));
    displacement *d = (displacement *)allocate(&w->allocator, bytes);
    if (!d) return NCA_NO_MEMORY;
    d->world = w;
    d->sites = (site *)(d + 1);
    d->exits = (int *)(d->sites + *count);
    for (int i = 0; i < *count; i++) {
        const place at = {cells[2 * i], cells[2 * i + 1]};
        if (is_site(w, at)) continue;
        w->marks[index_of(w, at)] = SITE;
        w->scratch[index_of(w, at)] = d->site_count;
        d->sites[d->site_count].at = at;
        d->sites[d->site_count++].cell = cell_at(w, at.x, at.y);
    }
    nca_status status = NCA_OK;
    for (int phase = NCA_POWDER; phase <= NCA_GAS && !status; phase++)
        if (!lets_in(solid_in(solid), phase)) status = make_way(d, phase);
    for (site *s = d->sites; s < d->sites + d->site_count; s++) {
        w->marks[index_of(w, s->at)] = 0;
        merge(&s->cell, solid);
        if (!status) set_cell(w, s->at.x, s->at.y, &s->cell);
    }
    while (status && d->undo_count) {
        const old_cell *old = d->undo + --d->undo_count;
        set_cell(w, old->at.x, old->at.y, &old->cell);
    }
    *count = d->site_count;
    release(&w->allocator, d->undo);
    release(&w->allocator, d);
    return status;
}

static nca_status build(nca_world *w, int x, int y, const nca_parcel *solid) {
    const int32_t cell[] = {x, y};
    int count = 1;
    return build_all(w, cell, &count, solid);
}
