/* fuzz ROUNDS FILE...: damages saves and text maps, and plays each that still loads. It prints how
   many loaded and how many did not. With clang's -fsanitize=fuzzer and -DGUIDED, libFuzzer drives it. */

#include "checks.h"

static long loaded, refused;

static uint32_t mixed(uint32_t x) {
    x = (x ^ x >> 16) * 0x85EBCA6Bu;
    x = (x ^ x >> 13) * 0xC2B2AE35u;
    return x ^ x >> 16;
}

/* Gives a save the true hash of its words, so that the damage gets past that check. */
static void seal(bytes save) {
    uint32_t hash = 0, word, count = 0;
    for (; 4 * count + 8 <= save.size; hash += mixed(word ^ mixed(++count)))
        memcpy(&word, save.at + 4 * count, 4);
    memcpy(save.at + 4 * count, &hash, 4);
}

/* The totals less the ledger, which nothing may ever change. */
static bytes start_of(const nca_world *world) {
    nca_total net[NCA_MATERIALS + 1], *start = malloc(sizeof net);
    nca_totals(world, start);
    nca_ledger(world, NCA_BY_ANYTHING, net);
    for (int m = 0; m <= NCA_ENERGY; m++) {
        start[m].high = (int64_t)((uint64_t)start[m].high - net[m].high - (start[m].low < net[m].low));
        start[m].low -= net[m].low;
    }
    return (bytes){(unsigned char *)start, sizeof net};
}

static void play(nca_world *world, const nca_allocator *allocator) {
    const int width = nca_width(world), height = nca_height(world), x = width / 2, y = height / 2;
    const bytes start = start_of(world);
    void *buffer = malloc((size_t)width * height * sizeof(nca_room));
    int32_t doors[8];
    nca_parcel parcel;
    nca_step(world, 2);
    for (int i = 0, count = nca_doors(world, doors, 4); i < count && i < 4; i++)
        nca_set_door(world, doors[2 * i], doors[2 * i + 1], !nca_door(world, doors[2 * i], doors[2 * i + 1]));
    nca_ignite(world, x, 0);
    nca_push(world, x, y, 1e4, -1e4);
    nca_pump(world, x, y, 0, 0, NCA_ANY_GAS, 1, NULL);
    nca_dig(world, x, y, &parcel);
    nca_put(world, 0, y, &parcel, NULL);
    nca_build(world, x, 0, nca_material("ice"), 250);
    nca_step(world, 1);
    for (int quantity = NCA_SOLID_MATERIAL; quantity <= NCA_TEMPERATURE; quantity++)
        nca_read_floats(world, 0, 0, width, height, quantity, buffer, width);
    nca_paint(world, buffer);
    nca_rooms(world, buffer, width * height, NULL);
    nca_changed_tiles(world, 1, buffer, 1);
    nca_events(world, buffer, 1);
    free(buffer);
    CHECK(are_equal(start, start_of(world)));
    const bytes save = saved(world);
    nca_world *again;
    if (!nca_load_with(allocator, save.at, save.size, &again))
        CHECK(nca_checksum(again) == nca_checksum(world));
    nca_destroy(again);
    free(save.at);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    heap own = {0, 0, 0};
    const nca_allocator allocator = {allocate, release, &own};
    const bytes input = {memcpy(malloc(size), data, size), size}; /* so that a read past it shows */
    const int is_save = size >= 8 && !memcmp(data, "NCAW", 4);
    nca_world *world;
    if (is_save) seal(input);
    const nca_status status = is_save ? nca_load_with(&allocator, input.at, size, &world)
                                      : nca_from_text_with(&allocator, (char *)input.at, size, &world);
    CHECK(!status == (world != NULL));
    if (world) play(world, &allocator);
    loaded += !status, refused += !!status;
    nca_destroy(world);
    free(input.at);
    CHECK(!own.live);
    return 0;
}

#ifndef GUIDED
static uint32_t below(size_t limit) {
    static uint32_t turn;
    return mixed(++turn) % (uint32_t)limit;
}

static void damage(bytes *input) {
    static const uint32_t words[] = {0, 1, 2, 3, 255, 1 << 20, 1 << 22, 1 << 28, 0x7FF00000, 0x7FF80000,
                                     0x7FFFFFFF, 0x80000000, 0xF0000000, -11u, -3u, -2u, -1u};
    static const char symbols[] = "\n\r _#~*.\xEF";
    const size_t at = below(input->size), word = at / 4 * 4, rest = input->size - word;
    if (rest < 8) return;
    switch (below(8)) {
    case 0: input->size = below(2) ? word + 4 : at + 1; break;
    case 1: memmove(input->at + word, input->at + word + 4, rest - 4), input->size -= 4; break;
    case 2: memmove(input->at + word, input->at + below(input->size / 4) * 4, 4); break;
    case 3: input->at[at] = (unsigned char)symbols[below(sizeof symbols)]; break;
    case 4: case 5: input->at[at] ^= (unsigned char)(1 << below(8)); break;
    default: memcpy(input->at + word, words + below(sizeof words / 4), 4);
    }
}

int main(int count, char **arguments) {
    for (int round = 0; round < atoi(arguments[1]); round++) {
        bytes input = read_file(arguments[2 + round % (count - 2)]);
        for (int times = 1 + (int)below(3); times; times--) damage(&input);
        LLVMFuzzerTestOneInput(input.at, input.size);
        free(input.at);
    }
    printf("%ld %ld\n", loaded, refused);
    return 0;
}
#endif
