/* Velocities and impulses. A cell keeps the planes of its right face and of its lower one. */

/* The mean of a cell's two faces on an axis: 0 for x, and 1 for y. The map's edge is shut. */
static double flow_through(const nca_world *w, int x, int y, int phase, int axis) {
    const int plane = face_planes[phase - NCA_LIQUID][axis];
    const double behind = nca_plane_value(w, x - !axis, y - axis, plane);
    return (nca_plane_value(w, x, y, plane) + behind) / 2;
}

/* With the sums of solvers/kinds.py. */
static double velocity_of(const nca_world *w, int x, int y, int axis) {
    const sample cell = sample_at(w, x, y);
    const double mobile = phase_mass(&cell, NCA_POWDER, NCA_GAS);
    double momentum = 0;
    if (mobile == 0 || NO_FLOWS) return 0;
    if (INERTIAL) {
        const int64_t powder = cell.held[NCA_POWDER];
        const int64_t settled = least(*plane_at(w, x, y, BED_PLANE), powder);
        const double loose = 1 - (double)settled / (double)most(powder, 1);
        const double moving = phase_mass(&cell, NCA_LIQUID, NCA_GAS) +
                              rounded(phase_mass(&cell, NCA_POWDER, NCA_POWDER) * loose);
        const double pore = (double)most(FULL - settled, FULL / 32) / FULL;
        return flow_through(w, x, y, NCA_LIQUID, axis) * (SPEED / UNIT) * (moving / pore) / mobile;
    }
    for (int phase = NCA_LIQUID; phase <= NCA_GAS; phase++) {
        double speed = flow_through(w, x, y, phase, axis);
        if (!TOP_DOWN) speed = clamped(speed / (double)most(cell.held[phase], 1), -1, 1);
        momentum += rounded(speed * phase_mass(&cell, phase, phase));
    }
    return momentum * (TOP_DOWN ? SPEED / UNIT : TICKS_PER_SECOND) / mobile;
}

/* Seen from above, powder only slumps. */
static double pushed_mass(const nca_world *w, int x, int y) {
    const sample cell = sample_at(w, x, y);
    return phase_mass(&cell, TOP_DOWN ? NCA_LIQUID : NCA_POWDER, NCA_GAS);
}

static int is_passable(const nca_world *w, int x, int y) {
    return on_map(w, x, y) && lets_in(nca_solid(w, x, y), NCA_GAS);
}

/* A cell's open faces on an axis share the impulse. Each moves half of the two cells beside it. */
static void push_along(nca_world *w, int x, int y, int axis, double impulse) {
    const int dx = !axis, dy = axis;
    const int open[] = {is_passable(w, x - dx, y - dy), is_passable(w, x + dx, y + dy)};
    for (int ahead = 0; ahead < 2; ahead++) {
        if (!open[ahead] || impulse == 0) continue;
        const int u = x - dx * !ahead, v = y - dy * !ahead; /* the cell that keeps the face */
        const double kg = pushed_mass(w, u, v) + pushed_mass(w, u + dx, v + dy);
        const double gain = clamped(2 * impulse / (open[0] + open[1]) / kg / SPEED, -2, 2);
        for (int phase = 0; phase <= TOP_DOWN; phase++) {
            int32_t *face = plane_at(w, u, v, face_planes[phase][axis]);
            *face = (int32_t)least(most(*face + nearest(gain * UNIT), -UNIT), UNIT);
        }
        if (INERTIAL) *plane_at(w, x, y, BED_PLANE) = 0;
        wake(w, u, v);
        wake(w, x, y);
    }
}

nca_status nca_push(nca_world *w, int x, int y, double px, double py) {
    if (!on_map(w, x, y)) return NCA_OUTSIDE;
    if (!INERTIAL && !TOP_DOWN) return NCA_OTHER_PHYSICS;
    if (!within(px, -MOST, MOST) || !within(py, -MOST, MOST)) return NCA_BAD_NUMBER;
    if (!is_passable(w, x, y) || pushed_mass(w, x, y) == 0) return NCA_OK;
    push_along(w, x, y, 0, px);
    push_along(w, x, y, 1, py);
    return NCA_OK;
}
