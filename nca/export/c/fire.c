/* A match, and the power of the flames, as in nca/game/fire.py. */

nca_status nca_ignite(nca_world *w, int x, int y) {
    const place here = {x, y};
    const nca_status status = FIRE ? nca_add_heat(w, x, y, MATCH, NULL) : NCA_OTHER_PHYSICS;
    for (int way = 0; !status && way <= 4; way++) {
        const place at = way < 4 ? beside(here, way) : here;
        if (nca_plane_value(w, at.x, at.y, FLAME_PLANE) < ALIGHT)
            nca_set_plane(w, at.x, at.y, FLAME_PLANE, ALIGHT);
    }
    return status;
}

static double watts_at(const nca_world *w, int x, int y) {
    return larger(nca_plane_value(w, x, y, POWER_PLANE), 0) * POWER_QUANTUM;
}

/* The plane is negative in the gas that a flame reaches into. */
static int holds_flame(const nca_world *w, int x, int y) {
    return FIRE && nca_solid(w, x, y) == NCA_NONE && nca_plane_value(w, x, y, POWER_PLANE);
}
