/* Edits of many cells. Once all are on the map, only the first can be refused. */

static nca_status check_cells(const nca_world *w, const int32_t *cells, int count) {
    if (count < 0 || count > INT32_MAX / 2 || (count && !cells)) return NCA_BAD_NUMBER;
    for (int i = 0; i < count; i++)
        if (!on_map(w, cells[2 * i], cells[2 * i + 1])) return NCA_OUTSIDE;
    return NCA_OK;
}

/* The body of a call, in which `edit` has the cell as AT, and its own result as OWN(results). */
#define AT cells[2 * i], cells[2 * i + 1]
#define OWN(results) (results ? results + i : NULL)
#define IN_TURN(edit) \
    nca_status status = check_cells(w, cells, count); \
    for (int i = 0; !status && i < count; i++) status = edit; \
    return status

nca_status nca_dig_cells(nca_world *w, const int32_t *cells, int count, nca_parcel *dug) {
    IN_TURN(nca_dig(w, AT, OWN(dug)));
}

nca_status nca_take_cells(nca_world *w, const int32_t *cells, int count, double kg, int m,
                          nca_parcel *taken) {
    IN_TURN(nca_take(w, AT, kg, m, OWN(taken)));
}

nca_status nca_add_cells(nca_world *w, const int32_t *cells, int count, int m, double kg,
                         double kelvin, double *added) {
    IN_TURN(nca_add(w, AT, m, kg, kelvin, OWN(added)));
}

nca_status nca_remove_cells(nca_world *w, const int32_t *cells, int count, int m, double kg,
                            double *moved) {
    IN_TURN(nca_remove(w, AT, m, kg, OWN(moved)));
}

nca_status nca_add_heat_cells(nca_world *w, const int32_t *cells, int count, double joules,
                              double *added) {
    IN_TURN(nca_add_heat(w, AT, joules, OWN(added)));
}

nca_status nca_ignite_cells(nca_world *w, const int32_t *cells, int count) {
    IN_TURN(nca_ignite(w, AT));
}

nca_status nca_push_cells(nca_world *w, const int32_t *cells, int count, double px, double py) {
    IN_TURN(nca_push(w, AT, px, py));
}

nca_status nca_build_cells(nca_world *w, const int32_t *cells, int count, int solid, double kelvin) {
    nca_status status = check_cells(w, cells, count);
    if (status) return status;
    if (!is_solid(solid)) return NCA_BAD_MATERIAL;
    if (!is_kelvin(kelvin)) return NCA_BAD_NUMBER;
    for (int i = 0; i < count; i++)
        if (door_at(w, AT)) return NCA_OCCUPIED;
    const nca_parcel block = heated(only(solid, materials[solid].full), kelvin);
    status = build_all(w, cells, &count, &block);
    while (!status && count--) enter(w, NCA_BY_BUILD, &block, 1);
    return status;
}

nca_status nca_build(nca_world *w, int x, int y, int solid, double kelvin) {
    const int32_t cell[] = {x, y};
    return nca_build_cells(w, cell, 1, solid, kelvin);
}

nca_status nca_raise_ground_cells(nca_world *w, const int32_t *cells, int count, double metres) {
    const nca_status status = TOP_DOWN ? check_cells(w, cells, count) : NCA_OTHER_PHYSICS;
    const double highest = planes[GROUND_PLANE].high * QUANTUM_HEIGHT;
    if (status) return status;
    if (!within(metres, -2 * highest, 2 * highest)) return NCA_BAD_NUMBER;
    const int32_t gain = (int32_t)nearest(metres / QUANTUM_HEIGHT);
    for (int i = 0; i < count; i++) {
        if (!nca_set_plane(w, AT, GROUND_PLANE, *plane_at(w, AT, GROUND_PLANE) + gain)) continue;
        while (i--) *plane_at(w, AT, GROUND_PLANE) -= gain;
        return NCA_BAD_NUMBER;
    }
    return NCA_OK;
}

nca_status nca_raise_ground(nca_world *w, int x, int y, double metres) {
    const int32_t cell[] = {x, y};
    return nca_raise_ground_cells(w, cell, 1, metres);
}
