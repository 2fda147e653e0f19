/* starved SAVE MAP: plays one game again and again, and each time another allocation fails. A call
   that fails must change nothing, and none may leak. It prints how many allocations there are. */

#include "checks.h"

static void run_backward(void *context, nca_world *world, int count) {
    for ((void)context; count--;) nca_run_job(world, count);
}

/* It is made again if it fails. */
#define TRY(call) do { \
        const bytes before = saved(world); \
        const nca_status status = call; \
        if (status) CHECK(status == NCA_NO_MEMORY && are_equal(before, saved(world)) && !call); \
        else free(before.at); \
    } while (0)

static bytes play(heap *own, bytes save, bytes map) {
    const nca_allocator allocator = {allocate, release, own};
    const int32_t wall[] = {2, 1, 3, 1, 4, 1};
    const int ice = nca_material("ice");
    nca_world *world;
    nca_parcel block;
    nca_status status = nca_from_text_with(&allocator, (char *)map.at, map.size, &world);
    CHECK(status ? status == NCA_NO_MEMORY && !world : nca_width(world) > 4);
    nca_destroy(world);
    while ((status = nca_load_with(&allocator, save.at, save.size, &world))) CHECK(status == NCA_NO_MEMORY);
    TRY(nca_set_threads(world, 3, run_backward, NULL));
    TRY(nca_build_cells(world, wall, 3, ice, 250));
    TRY(nca_dig(world, 2, 1, &block));
    TRY(nca_put(world, 5, 2, &block, NULL));
    TRY(nca_set_door(world, 1, 2, 0));
    TRY(nca_add_door(world, 5, 1, ice));
    for (int i = 0; i < 5; i++) {
        TRY(nca_add_heater(world, i, 0, 1e6, NULL));
        TRY(nca_watch(world, i, 0, NCA_TEMPERATURE, 1, 300, NULL));
    }
    const long calls = own->calls;
    nca_step(world, 2);
    nca_rooms(world, NULL, 0, NULL);
    CHECK(own->calls == calls);
    const bytes end = saved(world);
    nca_destroy(world);
    CHECK(!own->live);
    return end;
}

int main(int count, char **arguments) {
    const bytes save = read_file(arguments[1]), map = read_file(arguments[count - 1]);
    heap plenty = {0, 0, 0};
    const bytes end = play(&plenty, save, map);
    for (heap own = {0, 0, 1}; own.fails_at <= plenty.calls; own.calls = 0, own.fails_at++)
        CHECK(are_equal(play(&own, save, map), (bytes){memcpy(malloc(end.size), end.at, end.size), end.size}));
    printf("%ld\n", plenty.calls);
    return free(save.at), free(map.at), free(end.at), 0;
}
