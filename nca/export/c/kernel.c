/* What the generated kernels stand on. */

INLINE mask less_narrow(narrow a, narrow b) { return more_narrow(b, a); }
INLINE mask less_wide(wide a, wide b) { return more_wide(b, a); }
INLINE mask at_least_narrow(narrow a, narrow b) { return opposite(more_narrow(b, a)); }
INLINE mask at_least_wide(wide a, wide b) { return opposite(more_wide(b, a)); }
INLINE mask where_bool(mask m, mask a, mask b) { return where_narrow(m, a, b); }
INLINE wide magnitude_wide(wide a) { return maximum_wide(a, sub_wide(wide_of(0), a)); }
INLINE wide portion_of_power(wide a, wide part, int bits) {
    return portion(a, part, wide_of((int64_t)1 << bits));
}

/* In a step of conversions there are many of these, and nearly all are of nothing. */
static NOT_INLINE wide seldom_portion(wide a, wide part, wide whole) {
    return anywhere(more_wide(part, wide_of(0))) ? portion(a, part, whole) : wide_of(0);
}

/* Stores a value, and says where it differs from the old one. */
INLINE mask renew_narrow(int32_t *to, const int32_t *old, narrow x) {
    store_narrow(to, x);
    return opposite(equal_narrow(x, load_narrow(old)));
}
INLINE mask renew_wide(wide_word *to, const wide_word *old, wide x) {
    store_wide(to, x);
    return opposite(equal_wide(x, load_wide(old)));
}

INLINE narrow unit_sum(const pair *x, int pairs, const int16_t *weights, int32_t bias) {
    narrow sum = narrow_of(bias);
    for (int i = 0; i < pairs; i++) sum = add_narrow(sum, weighed(x[i], weights + 2 * i));
    return sum;
}
INLINE void hidden_layer(pair *y, int count, const pair *x, int pairs, const int16_t *weights,
                         const int32_t *biases, int shift, int top) {
    for (int i = 0; i < count; i++, weights += 4 * pairs) {
        const narrow first = unit_sum(x, pairs, weights, biases[2 * i]);
        const narrow second = unit_sum(x, pairs, weights + 2 * pairs, biases[2 * i + 1]);
        y[i] = activated_pair(first, second, shift, top);
    }
}
INLINE void last_layer(narrow *y, int count, const pair *x, int pairs, const int16_t *weights,
                       const int32_t *biases, int shift, int top) {
    for (int i = 0; i < count; i++, weights += 2 * pairs)
        y[i] = activated(unit_sum(x, pairs, weights, biases[i]), shift, top);
}

/* The map is kept in blocks of LANES cells. The channels that the exported map holds are common.
   The others are rare: they lie apart, and cost nothing in the tiles that have none of them. */
typedef struct { int32_t solid[LANES], mass[LANES], property[SOLID_ROWS][LANES]; } solid_block;
typedef struct {
    wide_word energy[LANES];
    int32_t plane[HIDDEN + COMMON > 0 ? HIDDEN + COMMON : 1][LANES];
} common_block;
typedef struct { int32_t plane[RARE ? RARE : 1][LANES]; } rare_block;
typedef struct { int32_t solid[LANES], mass[LANES]; } converted_block;

typedef struct {
    uint8_t changed; /* in the last tick, or by an edit since */
    uint8_t awake;   /* for so many more stages: it sleeps once all have left it as it was */
    uint8_t stirred; /* its liquid or powder was not at rest when last computed */
    uint8_t lively;  /* it is stirred, or next to a tile that is */
    uint8_t rare;    /* a bit for each copy of the map in which it may hold a rare channel */
    uint8_t candidate; /* some of its cells may convert */
    uint8_t computed;
    uint8_t job, last_job; /* the kernel that it waits for, from 1; and the one that it ran */
} tile;

#define WINDOW_WIDTH 256 /* so that the rings fit in the second-level cache */
#define MARGIN 16        /* a halo, and beyond it what only shifted loads touch */
#define RING_LENGTH (WINDOW_WIDTH + 2 * MARGIN)

/* A rectangle of tiles to compute, from one copy of the map into the other. */
typedef struct {
    int top, bottom, left, right, width, height, tile_columns;
    size_t pitch; /* blocks in a row */
    const solid_block *solids;
    const common_block *common;
    const rare_block *rare;
    converted_block *next_solids;
    common_block *next_common;
    rare_block *next_rare;
    uint8_t *candidates; /* for each block */
    int64_t *lots;     /* for each conversion, how many ran; NULL in a tick of flows */
    tile *tiles;
    void *rings;
    const int16_t *weights;
    const int32_t *biases;
} window;

/* A kernel is cut into stages wherever a value is read from a neighbour. They stream down the rows
   a little behind each other, and what passes between them lives in short rings of rows. */
typedef void row_function(const window *at, int y, int from, int to);
typedef struct {
    int lag, above, below, beside;
    row_function *compute, *clear;
} stage;
typedef struct {
    const stage *stages;
    int count;
    size_t ring_bytes;
} kernel;

INLINE tile *tile_of(const window *at, int x, int y) {
    return at->tiles + (unsigned)y / TILE_HEIGHT * (unsigned)at->tile_columns
         + (unsigned)x / TILE_WIDTH;
}

/* A halo holds scraps, so it does not count. */
INLINE void stir(const window *at, int x, int y, mask moving) {
    if (anywhere(moving) && y >= at->top && y < at->bottom && x >= at->left && x < at->right)
        tile_of(at, x, y)->stirred = 1;
}

/* The busiest stage has time to fetch what the first reads next, and what the last writes. */
INLINE void look_ahead(const window *at, int x, int y, int lag) {
    const size_t own = (size_t)y * at->pitch + (size_t)x / LANES;
    const size_t ahead = own + (size_t)smaller(lag + 1, at->height - 1 - y) * at->pitch;
    prefetch(at->solids + ahead, sizeof(solid_block));
    prefetch(at->common + ahead, sizeof(common_block));
    prefetch(at->next_common + own, sizeof(common_block));
}

INLINE int on_the_map(const window *at, int x, mask holds) {
    return anywhere(both(holds, first_lanes(at->width - x)));
}

INLINE void candidate(const window *at, int x, int y, mask may_convert) {
    const int any = on_the_map(at, x, may_convert) != 0;
    at->candidates[(size_t)y * at->pitch + (size_t)x / LANES] = (uint8_t)any;
    if (any) tile_of(at, x, y)->candidate = 1;
}

INLINE void count_lots(const window *at, int x, int move, narrow lots) {
    int32_t each[LANES];
    if (!anywhere(more_narrow(lots, narrow_of(0)))) return;
    store_narrow(each, lots);
    for (int lane = 0; lane < LANES && x + lane < at->width; lane++) at->lots[move] += each[lane];
}

static int near_candidate(const window *at, int x, int y) {
    const uint8_t *s = at->candidates + (size_t)y * at->pitch + (size_t)x / LANES;
    return *s || (x > 0 && s[-1]) || (x + LANES < at->width && s[1]) ||
           (y > 0 && *(s - at->pitch)) || (y + 1 < at->height && s[at->pitch]);
}

/* Only candidates and their neighbours convert, and they take all else to be beyond the edge. */
static void compute_near_candidates(const stage *s, const window *at, int y, int from, int to) {
    while (from < to) {
        const int wanted = near_candidate(at, from, y);
        int end = from + LANES;
        while (end < to && near_candidate(at, end, y) == wanted) end += LANES;
        (wanted ? s->compute : s->clear)(at, y, from, end);
        from = end;
    }
}

static void sweep(const kernel *code, const window *at) {
    int first = at->top, end = at->bottom;
    for (const stage *s = code->stages; s < code->stages + code->count; s++) {
        first = smaller(first, at->top + s->lag - s->above);
        end = larger(end, at->bottom + s->lag + s->below);
    }
    for (int row = first; row < end; row++) {
        for (const stage *s = code->stages; s < code->stages + code->count; s++) {
            const int y = row - s->lag, halo = (s->beside + LANES - 1) / LANES * LANES;
            const int from = at->left - halo, to = at->right + halo;
            if (y < at->top - s->above || y >= at->bottom + s->below) continue;
            /* Beyond the edge every value is zero, and the edge may fall within a block. */
            if (y < 0 || y >= at->height) {
                s->clear(at, y, from, to);
                continue;
            }
            if (at->lots) compute_near_candidates(s, at, y, larger(from, 0), smaller(to, at->width));
            else s->compute(at, y, larger(from, 0), smaller(to, at->width));
            if (from < 0) s->clear(at, y, from, 0);
            if (to > at->width) s->clear(at, y, at->width, to);
        }
    }
}
