// What a kernel is given, and where things lie. nca/engines/cuda_engine.py fills it in.
extern __shared__ u32 shelf[];

struct Word { u32 plane, cell; };

struct Planes {
    u32 *each[PLANES];
    u32 &operator[](Word word) const { return each[word.plane][word.cell]; }
    u32 &operator[](u32 cell) const { return each[0][cell]; }
};

// A warp's words of all planes lie together, so that one address serves for all of a cell's.
struct Scratch {
    u32 *words;
    u32 &operator[](Word word) const {
        return (words + u64(word.cell / 32) * (32 * SCRATCH_PLANES) + word.cell % 32)[32 * word.plane];
    }
};

// `tiles` lists the tiles in which something may convert. It is two counts, a mark for each tile, and
// then the list. A tick adds to the first count, and the conversions move that to the second.
const u32 LISTED = 0, CONVERTED = 1, MARKS = 2;

// The worlds lie side by side in rows, with a gap that no cell sees across. So a tile may hold parts
// of several, and a batch of small worlds wastes no more threads than one large world does.
struct Kernel {
    Planes state, next;
    Scratch scratch;
    const vec4i *numbers;
    u32 *tally, *tiles;
    u64 worlds, height, width, worlds_across, tiles_across, tile_count;
    u64 per_column, per_row;  // 2^40 over the distances from world to world, rounded up

    Word word_at(u32 plane, u32 cell) const { return {plane, cell}; }
    u32 cell_at(i32 x, i32 y, u32 world) const { return (world * u32(height) + y) * u32(width) + x; }
    bool is_live(i32 x, i32 y, u32 world) const {
        return u32(x) < u32(width) && u32(y) < u32(height) && world < u32(worlds);
    }

    // The cell after the last stays zero in `scratch`, and stands for all that are off the map.
    u32 scratch_cell(bool live, i32 x, i32 y, u32 world) const {
        return live ? cell_at(x, y, world) : cell_at(0, 0, worlds);
    }

    struct Place { i32 x, y; u32 world; };

    Place place_of(i32 column, i32 row) const {
        const u32 across = u32(column) * per_column >> 40, down = u32(row) * per_row >> 40;
        const bool inside = (column | row) >= 0 && across < u32(worlds_across);
        return {
            i32(column - across * u32(width + GAP)),
            i32(row - down * u32(height + GAP)),
            inside ? down * u32(worlds_across) + across : u32(worlds),
        };
    }

    u32 tally_add(u32 index, u32 word) const { return atomicAdd(tally + index, word); }
    u32 *list() const { return tiles + MARKS + tile_count; }

    // A candidate changes its neighbours too, which may lie in other tiles.
    void list_tiles_round(i32 column, i32 row) const {
#pragma unroll 1
        for (i32 corner = 0; corner < 4; corner++) {
            const u32 across = u32(max(column - 1 + corner % 2 * 2, 0)) / TILE_WIDTH;
            const u32 down = u32(max(row - 1 + corner / 2 * 2, 0)) / TILE_HEIGHT;
            const u32 tile = down * u32(tiles_across) + across;
            if (!tiles[MARKS + tile] && !atomicExch(tiles + MARKS + tile, 1u)) {
                list()[atomicAdd(tiles + LISTED, 1u)] = tile;
            }
        }
    }

    vec3u group_of(u32 tile) const {
        return vec3u(tile % u32(tiles_across), tile / u32(tiles_across), 0);
    }

    // Each block takes its share of the list. Its threads all go round the same number of times.
    void convert(vec3u local) {
        const u32 count = tiles[LISTED];
        for (u32 i = blockIdx.x; i < count; i += gridDim.x) run(group_of(list()[i]), local);
        if (!(blockIdx.x | local.x | local.y)) tiles[CONVERTED] = count;
    }

    void commit(vec3u local) {
        const u32 count = tiles[CONVERTED];
        for (u32 i = blockIdx.x; i < count; i += gridDim.x) {
            run(group_of(list()[i]), local);
            if (!(local.x | local.y)) tiles[MARKS + list()[i]] = 0;
        }
        if (!(blockIdx.x | local.x | local.y)) tiles[LISTED] = 0;
    }

    void flow(vec3u local) { run(vec3u(blockIdx.x, blockIdx.y, 0), local); }

$run
};

extern "C" __global__ void __launch_bounds__($threads, 1) $name(Kernel kernel) {
    kernel.$entry(vec3u(threadIdx.x, threadIdx.y, 0));
}
