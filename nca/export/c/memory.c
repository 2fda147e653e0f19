/* Memory, from the game's allocator or from C's. */

/* Zeroed. calloc leaves alone the pages that are never used, such as an empty channel's. */
static void *allocate(const nca_allocator *from, uint64_t bytes) {
    if (bytes != (size_t)bytes) return NULL;
    if (!from->allocate) return calloc((size_t)bytes, 1);
    void *memory = from->allocate(from->context, (size_t)bytes);
    return memory ? memset(memory, 0, (size_t)bytes) : NULL;
}

static void release(const nca_allocator *from, void *memory) {
    if (!from->allocate) free(memory);
    else if (memory) from->release(from->context, memory);
}

/* An array that has room for one more item, or NULL, which leaves the old one as it was. Its
   capacity doubles whenever its count is a power of two. */
static void *with_room(const nca_allocator *from, void *array, int count, size_t each) {
    if (count & (count - 1)) return array;
    void *grown = allocate(from, (uint64_t)most(2 * (int64_t)count, 1) * each);
    if (grown && count) memcpy(grown, array, (size_t)count * each);
    if (grown) release(from, array);
    return grown;
}

/* Several arrays share one allocation, each on cache lines of its own. They are laid out twice:
   without memory, to count the bytes, and then in it. */
#define CACHE_LINE 64

static void *carve(char *memory, uint64_t *used, uint64_t bytes) {
    const uint64_t start = *used;
    *used += (bytes + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE;
    return memory ? memory + start : NULL;
}

static char *aligned(void *memory) {
    return (char *)memory + (CACHE_LINE - (uintptr_t)memory % CACHE_LINE);
}
