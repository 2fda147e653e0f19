/* A world, its cells and its books. */

typedef struct {
    int x, y, open;
    int solid; /* the rest is the leaf while it is open */
    int64_t quanta, energy;
} door;

enum { SOURCE, DRAIN, HEATER, PUMP };
typedef struct {
    int number, kind, x, y, to_x, to_y, material;
    double rate, kelvin;
    uint32_t carry; /* what is owed and is less than a quantum, in 2^-32 */
    nca_total moved;
} flow;

typedef struct {
    int number, x, y, quantity, rising;
    int beyond; /* whether the value was past the level when last seen */
    double level;
} watch;

/* A tile as it was last drawn. */
typedef struct {
    uint8_t is_drawn, is_stale; /* ever; and whether it has changed since it was last compared */
    uint32_t sums[2];           /* of its matter */
    double drift;               /* the largest change of temperature, when it was last compared */
    double *kelvin;
} drawing;

/* What one job needs for itself, and a rectangle of tiles that it may take. */
typedef struct {
    void *rings[COUNT(kernels)];
    int64_t *lots;
} worker;
typedef struct { int first, last, job; } task;

enum { SEEN = 1, SITE = 2 }; /* marks */

#define START NCA_BY_ANYTHING /* the row of the books that holds the totals at the start */

struct nca_world {
    int width, height, tile_rows, tile_columns;
    size_t pitch, awake;
    int64_t tick;
    nca_allocator allocator;
    void *memory, *worker_memory;
    /* A tick reads one copy and writes the other. Where a tile sleeps, they are equal. */
    int now;
    solid_block *solids;
    converted_block *converted;
    common_block *common[2];
    rare_block *rare[2];
    uint8_t *candidates; /* for each block */
    uint8_t *marks;      /* for each cell, in a search; all zero between calls */
    int32_t *scratch;    /* for each cell, in a search */
    tile *tiles;
    drawing *drawings;
    int next_drawn;
    nca_job_runner *runner;
    void *runner_context;
    worker *workers;
    task *tasks;
    int threads, jobs, task_count, converting;
    long taken; /* tasks, by all jobs */
    nca_total books[START + 1][NCA_MATERIALS + 1];
    door *doors;
    flow *flows;
    int door_count, flow_count, issued;
    int edge_open[4];
    nca_parcel beyond[4];
    double wind[4];
    watch *watches;
    nca_event *events; /* a ring */
    int watch_count, watched, first_event, event_count;
};

#define EACH_CELL(w) \
    for (int y = 0; y < (w)->height; y++) for (int x = 0; x < (w)->width; x++)

typedef struct { int x, y; } place;

static int index_of(const nca_world *w, place at) { return at.y * w->width + at.x; }

static place place_of(const nca_world *w, int index) {
    const place at = {index % w->width, index / w->width};
    return at;
}

/* One of the four cells that share a face with a cell, the lowest first. */
static place beside(place at, int way) {
    const place next = {at.x + (way == 2) - (way == 1), at.y + (way == 0) - (way == 3)};
    return next;
}

static int on_map(const nca_world *w, int x, int y) {
    return x >= 0 && x < w->width && y >= 0 && y < w->height;
}

static size_t block_at(const nca_world *w, int x, int y) {
    return (size_t)y * w->pitch + (size_t)x / LANES;
}

static tile *tile_at(const nca_world *w, int x, int y) {
    return w->tiles + y / TILE_HEIGHT * w->tile_columns + x / TILE_WIDTH;
}

/* One channel's lanes in a block. */
static int32_t *amounts_in(const nca_world *w, int copy, size_t block, int channel) {
    const int slot = channel_slots[channel];
    return slot >= 0 ? w->common[copy][block].plane[HIDDEN + slot]
                     : w->rare[copy][block].plane[~slot];
}

static int32_t *plane_at(const nca_world *w, int x, int y, int plane) {
    return w->common[w->now][block_at(w, x, y)].plane[plane] + x % LANES;
}

static nca_parcel nothing(void) {
    nca_parcel empty;
    memset(&empty, 0, sizeof empty);
    return empty;
}

static nca_parcel cell_at(const nca_world *w, int x, int y) {
    const size_t block = block_at(w, x, y);
    const int lane = x % LANES, solid = w->solids[block].solid[lane];
    nca_parcel cell = nothing();
    if (solid) cell.quanta[solid - 1] = w->solids[block].mass[lane];
    for (int c = 0; c < CHANNELS; c++)
        cell.quanta[channel_materials[c]] = amounts_in(w, w->now, block, c)[lane];
    cell.energy = (int64_t)w->common[w->now][block].energy[lane];
    return cell;
}

static int solid_in(const nca_parcel *p) {
    for (int m = 0; m < NCA_MATERIALS; m++)
        if (p->quanta[m] && materials[m].phase == NCA_SOLID) return m;
    return NCA_NONE;
}

static void set_solid(nca_world *w, int x, int y, int solid, int64_t mass) {
    solid_block *block = w->solids + block_at(w, x, y);
    block->solid[x % LANES] = solid + 1;
    block->mass[x % LANES] = (int32_t)mass;
    for (int row = 0; row < SOLID_ROWS; row++)
        block->property[row][x % LANES] = solid_table[row][solid + 1];
}

static void set_amount(nca_world *w, int x, int y, int channel, int64_t quanta) {
    int32_t *amount = amounts_in(w, w->now, block_at(w, x, y), channel) + x % LANES;
    if (*amount == quanta) return; /* so that the pages of an empty channel are never touched */
    *amount = (int32_t)quanta;
    if (channel_slots[channel] < 0) tile_at(w, x, y)->rare = 3;
}

static void set_energy(nca_world *w, int x, int y, int64_t energy) {
    w->common[w->now][block_at(w, x, y)].energy[x % LANES] = (wide_word)energy;
}

static void wake(nca_world *w, int x, int y) {
    tile_at(w, x, y)->changed = tile_at(w, x, y)->stirred = 1;
}

static void set_cell(nca_world *w, int x, int y, const nca_parcel *cell) {
    const nca_parcel old = cell_at(w, x, y);
    const int solid = solid_in(cell);
    if (!memcmp(&old, cell, sizeof old)) return;
    set_solid(w, x, y, solid, solid == NCA_NONE ? 0 : cell->quanta[solid]);
    for (int c = 0; c < CHANNELS; c++) set_amount(w, x, y, c, cell->quanta[channel_materials[c]]);
    set_energy(w, x, y, cell->energy);
    wake(w, x, y);
}

static void enter(nca_world *w, int cause, const nca_parcel *p, int sign) {
    count_parcel(w->books[cause], p, sign);
}

static door *door_at(const nca_world *w, int x, int y) {
    for (int i = 0; i < w->door_count; i++)
        if (w->doors[i].x == x && w->doors[i].y == y) return w->doors + i;
    return NULL;
}

static nca_parcel leaf_of(const door *d) {
    nca_parcel leaf = nothing();
    if (d->solid != NCA_NONE) leaf.quanta[d->solid] = d->quanta;
    leaf.energy = d->energy;
    return leaf;
}

static void forget_door(nca_world *w, door *d) {
    memmove(d, d + 1, (size_t)(w->doors + --w->door_count - d) * sizeof *d);
}

static uint64_t lay_out(nca_world *w, char *memory) {
    const uint64_t blocks = (uint64_t)w->pitch * (uint64_t)w->height;
    const uint64_t tiles = (uint64_t)w->tile_rows * (uint64_t)w->tile_columns;
    uint64_t used = 0;
    w->solids = (solid_block *)carve(memory, &used, blocks * sizeof(solid_block));
    w->converted = (converted_block *)carve(memory, &used, blocks * sizeof(converted_block));
    for (int copy = 0; copy < 2; copy++) {
        w->common[copy] = (common_block *)carve(memory, &used, blocks * sizeof(common_block));
        w->rare[copy] = (rare_block *)carve(memory, &used, blocks * sizeof(rare_block));
    }
    w->candidates = (uint8_t *)carve(memory, &used, blocks);
    w->marks = (uint8_t *)carve(memory, &used, blocks * LANES);
    w->scratch = (int32_t *)carve(memory, &used, blocks * LANES * sizeof(int32_t));
    w->tiles = (tile *)carve(memory, &used, tiles * sizeof(tile));
    w->tasks = (task *)carve(memory, &used, tiles * sizeof(task));
    w->drawings = (drawing *)carve(memory, &used, tiles * sizeof(drawing));
    for (uint64_t i = 0; i < tiles; i++) {
        void *kelvin = carve(memory, &used, TILE_HEIGHT * TILE_WIDTH * sizeof(double));
        if (memory) w->drawings[i].kelvin = (double *)kelvin;
    }
    return used;
}

nca_status nca_create_with(const nca_allocator *allocator, int width, int height, nca_world **world) {
    const nca_allocator standard = {NULL, NULL, NULL};
    if (world) *world = NULL;
    if (allocator && !(allocator->allocate && allocator->release)) return NCA_BAD_NUMBER;
    if (!world || width < 1 || height < 1 || width > MAX_SIDE || height > MAX_SIDE ||
        (int64_t)width * height > MAX_CELLS)
        return NCA_BAD_NUMBER;
    nca_world *w = (nca_world *)allocate(allocator ? allocator : &standard, sizeof *w);
    if (!w) return NCA_NO_MEMORY;
    w->allocator = allocator ? *allocator : standard;
    w->width = width;
    w->height = height;
    w->pitch = (size_t)(width + LANES - 1) / LANES;
    w->tile_rows = (height + TILE_HEIGHT - 1) / TILE_HEIGHT;
    w->tile_columns = (width + TILE_WIDTH - 1) / TILE_WIDTH;
    w->memory = allocate(&w->allocator, lay_out(w, NULL) + CACHE_LINE);
    if (!w->memory || nca_set_threads(w, 1, NULL, NULL)) return nca_destroy(w), NCA_NO_MEMORY;
    lay_out(w, aligned(w->memory));
    for (int y = 0; y < height; y++) {
        for (int x = 0; x < width; x++) {
            set_solid(w, x, y, NCA_NONE, 0);
            for (int h = 0; h < HIDDEN; h++)
                if (planes[h].start) *plane_at(w, x, y, h) = planes[h].start;
            wake(w, x, y);
        }
    }
    *world = w;
    return NCA_OK;
}

nca_status nca_create(int width, int height, nca_world **world) {
    return nca_create_with(NULL, width, height, world);
}

void nca_destroy(nca_world *w) {
    if (!w) return;
    const nca_allocator allocator = w->allocator;
    void *const owned[] = {w->memory, w->worker_memory, w->doors, w->flows, w->watches, w->events, w};
    for (int i = 0; i < COUNT(owned); i++) release(&allocator, owned[i]);
}

int nca_solid(const nca_world *w, int x, int y) {
    return on_map(w, x, y) ? w->solids[block_at(w, x, y)].solid[x % LANES] - 1 : NCA_NONE;
}

int nca_plane(const char *name) {
    for (int h = 0; name && h < HIDDEN; h++)
        if (!strcmp(planes[h].name, name)) return h;
    return NCA_NONE;
}

int32_t nca_plane_value(const nca_world *w, int x, int y, int plane) {
    return on_map(w, x, y) && plane >= 0 && plane < HIDDEN ? *plane_at(w, x, y, plane) : 0;
}

nca_status nca_set_plane(nca_world *w, int x, int y, int plane, int32_t value) {
    if (!on_map(w, x, y)) return NCA_OUTSIDE;
    if (plane < 0 || plane >= HIDDEN) return NCA_NOT_FOUND;
    if (value < planes[plane].low || value > planes[plane].high) return NCA_BAD_NUMBER;
    *plane_at(w, x, y, plane) = value;
    wake(w, x, y);
    return NCA_OK;
}

int nca_physics(void) { return INERTIAL ? NCA_INERTIAL : TOP_DOWN ? NCA_TOP_DOWN : NCA_CLASSIC; }
double nca_cell_size(void) { return CELL_SIZE; }
double nca_headroom(void) { return HEADROOM; }
int64_t nca_tick(const nca_world *w) { return w->tick; }
int nca_width(const nca_world *w) { return w->width; }
int nca_height(const nca_world *w) { return w->height; }
size_t nca_awake_tiles(const nca_world *w) { return w->awake; }

const char *nca_explain(nca_status status) {
    switch (status) {
    case NCA_OK: return "no error";
    case NCA_NO_MEMORY: return "there is too little memory";
    case NCA_OUTSIDE: return "the cell is outside the map";
    case NCA_BAD_NUMBER: return "a size, an amount or a temperature is out of range";
    case NCA_BAD_MATERIAL: return "there is no such material, or it is of the wrong phase";
    case NCA_NOT_CARRIED: return "this export has no channel for the material: see --carry";
    case NCA_OCCUPIED: return "a solid or a door is there already";
    case NCA_NO_ROOM: return "what is in the cell has nowhere to go";
    case NCA_NOT_FOUND: return "there is no such door, standing flow, watch, room, plane or atmosphere";
    case NCA_BAD_MAP: return "the map is empty, is ragged, or has an unknown character";
    case NCA_BAD_SAVE: return "that is no save, or a damaged one";
    case NCA_NEWER_SAVE: return "the save has a newer format: export again";
    case NCA_OTHER_TABLE:
        return "the save holds a material or a plane that is missing here, or differs: export with its "
               "materials, physics, fire and evaporation";
    case NCA_OTHER_PHYSICS: return "the exported physics has no momentum, no ground or no fire: see --physics and --fire";
    }
    return "unknown status";
}
