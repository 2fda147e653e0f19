/* Text maps: one character a cell, one line a row. */

typedef struct { const char *start, *end, *next; } text_row;

static int is_blank(char c) { return c == ' ' || (c >= '\t' && c <= '\r'); }

/* Moves on to the next line that is not blank, without the white space around it. */
static int next_row(text_row *row, const char *end) {
    while (row->next < end && is_blank(*row->next)) row->next++;
    row->start = row->next;
    while (row->next < end && *row->next != '\n' && *row->next != '\r') row->next++;
    for (row->end = row->next; row->end > row->start && is_blank(row->end[-1]);) row->end--;
    return row->end > row->start;
}

static int material_for(char symbol) {
    const int lower = symbol >= 'A' && symbol <= 'Z' ? symbol - 'A' + 'a' : symbol;
    for (int m = 0; lower && m < NCA_MATERIALS; m++)
        if (materials[m].symbol == lower) return m;
    return NCA_NONE;
}

/* Seen from above, with the sums of solvers/top_down/start.py. */
static nca_parcel under_air(int m, double kelvin) {
    nca_parcel cell = only(m, SHALLOW);
    cell.quanta[COVER] = nearest(COVER_ROOM / kelvin);
    cell.energy = nearest((double)capacity_of(&cell) * (kelvin / HEAT_SCALE));
    return cell;
}

static nca_status fill_cell(nca_world *w, int x, int y, char symbol) {
    const int m = material_for(symbol);
    if (m == NCA_NONE) return symbol == '_' ? NCA_OK : NCA_BAD_MAP;
    if (is_mobile(m) && check_carried(m)) return NCA_NOT_CARRIED;
    nca_parcel cell = only(m, materials[m].full);
    cell.energy = materials[m].start_energy;
    if (INERTIAL && materials[m].phase == NCA_GAS) thin_out(w, y, m, &cell);
    if (TOP_DOWN && is_mobile(m) && materials[m].phase != NCA_GAS) {
        if (check_carried(COVER)) return NCA_NOT_CARRIED;
        cell = under_air(m, kelvin_of(&cell));
    }
    set_cell(w, x, y, &cell);
    enter(w, START, &cell, 1);
    return NCA_OK;
}

nca_status nca_from_text_with(const nca_allocator *allocator, const char *text, size_t length,
                              nca_world **world) {
    if (world) *world = NULL;
    if (!text) return NCA_BAD_MAP;
    const char *end = text + length;
    if (length >= 3 && !memcmp(text, "\xEF\xBB\xBF", 3)) text += 3;
    text_row row = {text, text, text};
    int width = 0, height = 0;
    for (; next_row(&row, end); height++) {
        if (row.end - row.start > MAX_SIDE || height == MAX_SIDE) return NCA_BAD_NUMBER;
        if (height && row.end - row.start != width) return NCA_BAD_MAP;
        width = (int)(row.end - row.start);
    }
    nca_status status = height ? nca_create_with(allocator, width, height, world) : NCA_BAD_MAP;
    if (status) return status;
    row.next = text;
    for (int y = 0; !status && next_row(&row, end); y++)
        for (int x = 0; !status && x < width; x++) status = fill_cell(*world, x, y, row.start[x]);
    if (INERTIAL && !status) status = settle(*world);
    if (status) nca_destroy(*world), *world = NULL;
    return status;
}

nca_status nca_from_text(const char *text, size_t length, nca_world **world) {
    return nca_from_text_with(NULL, text, length, world);
}
