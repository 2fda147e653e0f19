/* What the test programs share: files, saves, and an allocator that counts and can be made to fail. */

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "nca.h"

#define CHECK(holds) ((holds) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #holds), abort()))

typedef struct { unsigned char *at; size_t size; } bytes;

static inline bytes read_file(const char *path) {
    FILE *file = fopen(path, "rb");
    CHECK(file && !fseek(file, 0, SEEK_END));
    bytes all = {NULL, (size_t)ftell(file)};
    rewind(file);
    CHECK(fread(all.at = malloc(all.size), all.size, 1, file) == 1 && !fclose(file));
    return all;
}

static inline bytes saved(const nca_world *world) {
    bytes save = {NULL, nca_save(world, NULL, 0)};
    CHECK(nca_save(world, save.at = malloc(save.size), save.size) == save.size);
    return save;
}

/* Frees both. */
static inline int are_equal(bytes a, bytes b) {
    const int equal = a.size == b.size && !memcmp(a.at, b.at, a.size);
    return free(a.at), free(b.at), equal;
}

typedef struct { long calls, live, fails_at; } heap;

static inline void *allocate(void *context, size_t size) {
    heap *own = context;
    if (++own->calls == own->fails_at || size > 1 << 24) return NULL;
    return own->live++, memset(malloc(size), 0xA5, size);
}

static inline void release(void *context, void *memory) { ((heap *)context)->live--, free(memory); }

/* The library is built with this in place of calloc, which it must not use if it has an allocator. */
void *no_calloc(size_t count, size_t size) { return CHECK(!count && !size), NULL; }
