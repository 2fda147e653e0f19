/* Rooms: open cells that are joined by their faces. */

/* Marks the room of an open cell, and lists its cells in the world's scratch. Returns how many. */
static int flood(nca_world *w, place start) {
    int count = 1;
    w->scratch[0] = index_of(w, start);
    w->marks[w->scratch[0]] = SEEN;
    for (int i = 0; i < count; i++) {
        for (int way = 0; way < 4; way++) {
            const place at = beside(place_of(w, w->scratch[i]), way);
            if (!on_map(w, at.x, at.y) || w->marks[index_of(w, at)]) continue;
            if (nca_solid(w, at.x, at.y) != NCA_NONE) continue;
            w->scratch[count] = index_of(w, at);
            w->marks[w->scratch[count++]] = SEEN;
        }
    }
    return count;
}

static void unmark(nca_world *w, int count) {
    while (count) w->marks[w->scratch[--count]] = 0;
}

/* Where the cells that a flood listed lie. */
static nca_room outline(const nca_world *w, int count) {
    nca_room room;
    int first = w->scratch[0], left = w->width, right = 0, bottom = 0;
    for (int i = 0; i < count; i++) {
        const place at = place_of(w, w->scratch[i]);
        first = smaller(first, w->scratch[i]);
        left = smaller(left, at.x), right = larger(right, at.x), bottom = larger(bottom, at.y);
    }
    memset(&room, 0, sizeof room);
    room.cells = count;
    room.first_x = first % w->width;
    room.x = left, room.width = right + 1 - left;
    room.y = first / w->width, room.height = bottom + 1 - room.y;
    return room;
}

/* The room of those cells. It adds their matter to `quanta`. */
static nca_room measure(const nca_world *w, int count, int64_t *quanta) {
    nca_room room = outline(w, count);
    double capacity = 0, energy = 0, gas_room = 0;
    for (int i = 0; i < count; i++) {
        const place at = place_of(w, w->scratch[i]);
        const sample cell = sample_at(w, at.x, at.y);
        for (int k = 0; quanta && k < cell.count; k++) quanta[cell.material[k]] += cell.quanta[k];
        gas_room += gas_room_of(&cell);
        room.pressure += rounded(pressure_of(&cell) * gas_room_of(&cell));
        capacity += (double)cell.capacity;
        energy += cell.capacity ? (double)cell.energy : 0;
    }
    room.volume = count * VOLUME;
    room.gas_volume = gas_room * VOLUME;
    room.pressure /= gas_room;
    room.temperature = capacity > 0 ? energy * HEAT_SCALE / capacity : mean_temperature(w);
    return room;
}

nca_status nca_room_at(nca_world *w, int x, int y, nca_room *room, double *masses, double *gases) {
    if (!on_map(w, x, y)) return NCA_OUTSIDE;
    if (nca_solid(w, x, y) != NCA_NONE) return NCA_NOT_FOUND;
    const place start = {x, y};
    nca_parcel all = nothing();
    const nca_room found = measure(w, flood(w, start), all.quanta);
    const double moles = (double)most(gas_in(&all), 1);
    unmark(w, found.cells);
    if (room) *room = found;
    for (int m = 0; m < NCA_MATERIALS; m++) {
        if (masses) masses[m] = kilograms(&all, m);
        if (gases) gases[m] = materials[m].phase == NCA_GAS ? (double)all.quanta[m] / moles : 0;
    }
    return NCA_OK;
}

int nca_room_cells(nca_world *w, int x, int y, int32_t *cells, int capacity) {
    if (!on_map(w, x, y) || nca_solid(w, x, y) != NCA_NONE) return 0;
    place at = {x, y};
    const nca_room room = outline(w, flood(w, at));
    for (at.y = room.y; cells && at.y < room.y + room.height; at.y++)
        for (at.x = room.x; capacity > 0 && at.x < room.x + room.width; at.x++)
            if (w->marks[index_of(w, at)]) *cells++ = at.x, *cells++ = at.y, capacity--;
    unmark(w, room.cells);
    return room.cells;
}

int nca_rooms(nca_world *w, nca_room *rooms, int capacity, int32_t *labels) {
    int found = 0;
    EACH_CELL(w) {
        const place at = {x, y};
        if (w->marks[index_of(w, at)]) continue;
        if (labels) labels[index_of(w, at)] = NCA_NONE;
        if (nca_solid(w, x, y) != NCA_NONE) continue;
        const int count = flood(w, at);
        for (int i = 0; labels && i < count; i++) labels[w->scratch[i]] = found;
        if (rooms && found < capacity) rooms[found] = measure(w, count, NULL);
        found++;
    }
    memset(w->marks, 0, (size_t)w->width * (size_t)w->height);
    return found;
}
