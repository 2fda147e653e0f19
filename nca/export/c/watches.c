/* Watches: an event each time that a cell's value crosses a level. */

static int can_be_watched(int quantity) {
    return is_material(quantity) || quantity == NCA_TEMPERATURE || quantity == NCA_PRESSURE;
}

static int is_beyond(const watch *own, double value) {
    return own->rising ? value > own->level : value < own->level;
}

/* The events' ring is made with the first watch, so that a tick need not allocate. */
static nca_status make_room_for_events(nca_world *w) {
    if (!w->events) w->events = (nca_event *)allocate(&w->allocator, MAX_EVENTS * sizeof(nca_event));
    return w->events ? NCA_OK : NCA_NO_MEMORY;
}

static nca_status add_watch(nca_world *w, watch own) {
    if (!on_map(w, own.x, own.y)) return NCA_OUTSIDE;
    if (!can_be_watched(own.quantity)) return NCA_BAD_MATERIAL;
    if (!within(own.level, -MOST, MOST)) return NCA_BAD_NUMBER;
    if (make_room_for_events(w)) return NCA_NO_MEMORY;
    void *grown = with_room(&w->allocator, w->watches, w->watch_count, sizeof own);
    if (!grown) return NCA_NO_MEMORY;
    w->watches = (watch *)grown;
    w->watches[w->watch_count++] = own;
    return NCA_OK;
}

nca_status nca_watch(nca_world *w, int x, int y, int quantity, int above, double level, int *number) {
    if (w->watched == INT32_MAX) return NCA_BAD_NUMBER;
    watch own = {w->watched + 1, x, y, quantity, above != 0, 0, level};
    own.beyond = is_beyond(&own, nca_value(w, x, y, quantity));
    const nca_status status = add_watch(w, own);
    if (!status) w->watched = own.number;
    if (!status && number) *number = own.number;
    return status;
}

nca_status nca_unwatch(nca_world *w, int number) {
    for (int i = 0; i < w->watch_count; i++) {
        if (w->watches[i].number != number) continue;
        memmove(w->watches + i, w->watches + i + 1, (size_t)(--w->watch_count - i) * sizeof(watch));
        return NCA_OK;
    }
    return NCA_NOT_FOUND;
}

static nca_event *event_at(const nca_world *w, int i) {
    return w->events + (w->first_event + i) % MAX_EVENTS;
}

static nca_event take_event(nca_world *w) {
    const nca_event oldest = *event_at(w, 0);
    w->first_event = --w->event_count ? (w->first_event + 1) % MAX_EVENTS : 0;
    return oldest;
}

static void add_event(nca_world *w, nca_event event) {
    if (w->event_count == MAX_EVENTS) take_event(w);
    *event_at(w, w->event_count++) = event;
}

int nca_events(nca_world *w, nca_event *events, int capacity) {
    const int count = events ? larger(smaller(capacity, w->event_count), 0) : 0;
    for (int i = 0; i < count; i++) events[i] = take_event(w);
    return count;
}

/* Raises the events of the tick that has just ended. */
static void run_watches(nca_world *w) {
    double vacuum = -1;
    for (int i = 0; i < w->watch_count; i++) {
        watch *own = w->watches + i;
        const double value = value_at(w, own->x, own->y, own->quantity, &vacuum);
        const nca_event event = {w->tick, value, own->number, own->x, own->y, own->quantity};
        if (is_beyond(own, value) && !own->beyond) add_event(w, event);
        own->beyond = is_beyond(own, value);
    }
}
