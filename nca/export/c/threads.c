/* Sharing the awake tiles among the game's jobs. A window reads one copy of the map, and writes only
   its own part of the other, so the bits are the same whichever job takes it, and whenever. */

#define MAX_THREADS 256

static uint64_t lay_out_workers(int count, char *memory) {
    uint64_t used = 0;
    worker *workers = (worker *)carve(memory, &used, (uint64_t)count * sizeof(worker));
    for (int i = 0; i < count; i++) {
        worker own;
        own.lots = (int64_t *)carve(memory, &used, (MOVES + 1) * sizeof(int64_t));
        for (int k = 0; k < COUNT(kernels); k++)
            own.rings[k] = carve(memory, &used, kernels[k].ring_bytes);
        if (memory) workers[i] = own;
    }
    return used;
}

nca_status nca_set_threads(nca_world *w, int threads, nca_job_runner *runner, void *context) {
    if (threads < 1 || threads > MAX_THREADS || (threads > 1 && !runner)) return NCA_BAD_NUMBER;
    void *memory = allocate(&w->allocator, lay_out_workers(threads, NULL) + CACHE_LINE);
    if (!memory) return NCA_NO_MEMORY;
    release(&w->allocator, w->worker_memory);
    lay_out_workers(threads, aligned(memory));
    w->worker_memory = memory;
    w->workers = (worker *)(void *)aligned(memory);
    w->threads = threads;
    w->runner = runner;
    w->runner_context = context;
    return NCA_OK;
}

static window whole_map(const nca_world *w) {
    window at;
    memset(&at, 0, sizeof at);
    at.width = w->width;
    at.height = w->height;
    at.tile_columns = w->tile_columns;
    at.pitch = w->pitch;
    at.solids = w->solids;
    at.next_solids = w->converted;
    at.common = w->common[w->now];
    at.rare = w->rare[w->now];
    at.next_common = w->common[!w->now];
    at.next_rare = w->rare[!w->now];
    at.candidates = w->candidates;
    at.tiles = w->tiles;
    at.weights = network_weights;
    at.biases = network_biases;
    return at;
}

/* From one tile's top left corner to another's bottom right. */
static window window_over(const nca_world *w, int first, int last) {
    window at = whole_map(w);
    at.top = first / w->tile_columns * TILE_HEIGHT;
    at.left = first % w->tile_columns * TILE_WIDTH;
    at.bottom = smaller((last / w->tile_columns + 1) * TILE_HEIGHT, w->height);
    at.right = smaller((last % w->tile_columns + 1) * TILE_WIDTH, (int)w->pitch * LANES);
    return at;
}

/* The next task that no job has taken. Without an atomic sum, the jobs take them in turn. */
static int next_task(nca_world *w, int in_turn) {
#if defined(__GNUC__) || defined(__clang__)
    return (void)in_turn, (int)__atomic_fetch_add(&w->taken, 1, __ATOMIC_RELAXED);
#elif defined(_MSC_VER)
    return (void)in_turn, (int)_InterlockedIncrement(&w->taken) - 1;
#else
    return (void)w, in_turn;
#endif
}

void nca_run_job(nca_world *w, int index) {
    if (index < 0 || index >= w->jobs) return;
    for (int i = next_task(w, index); i < w->task_count; i = next_task(w, i + w->jobs)) {
        const task *own = w->tasks + i;
        window at = window_over(w, own->first, own->last);
        at.rings = w->workers[index].rings[own->job - 1];
        at.lots = w->converting ? w->workers[index].lots : NULL;
        sweep(kernels + own->job - 1, &at);
    }
}

static int all_wait_for(const tile *t, int count, int job) {
    while (count && t->job == job) t++, count--;
    return !count;
}

/* Each window computes a halo again, so each grows as far as it can: to the right, then down. With
   threads, each takes three quarters of one thread's share of what is left, so all end together. */
static void plan_tasks(nca_world *w) {
    const int columns = w->tile_columns, count = w->tile_rows * columns;
    int waiting = 0;
    for (int i = 0; i < count; i++) waiting += w->tiles[i].job != 0;
    const int smallest = larger(waiting / (16 * w->threads), 4);
    w->task_count = 0;
    for (int first = 0; waiting; first++) {
        const int job = w->tiles[first].job;
        if (!job) continue;
        const int widest = smaller(columns - first % columns, WINDOW_WIDTH / TILE_WIDTH);
        int across = 1;
        int share = w->threads > 1 ? larger(3 * waiting / (4 * w->threads), smallest) : count;
        while (across < widest && w->tiles[first + across].job == job) across++;
        task own = {first, first, job};
        for (int i = first; share > 0 && i < count && all_wait_for(w->tiles + i, across, job);
             i += columns, share -= across, waiting -= across) {
            for (int x = 0; x < across; x++) w->tiles[i + x].job = 0;
            own.last = i + across - 1;
        }
        w->tasks[w->task_count++] = own;
    }
}

/* Computes every tile that waits for a kernel. */
static void run_jobs(nca_world *w, int converting) {
    plan_tasks(w);
    w->converting = converting;
    w->taken = 0;
    w->jobs = smaller(w->threads, w->task_count);
    if (w->jobs > 1) w->runner(w->runner_context, w, w->jobs);
    else nca_run_job(w, 0);
    w->jobs = 0;
}
