/* A world of heat, liquids, gases and sand, written by `nca export`. It gives the same bits as the
   Python package, on every machine.

   x runs right and y down, and fifteen ticks make a game second. Units are kg, m, s, K, J and Pa.
   Worlds share nothing, so each may run on a thread of its own. A call that does not return NCA_OK
   has changed nothing. A pointer for a result may be NULL.

   For bindings: every enum is an int, no struct has padding, and a string that is returned is the
   library's own, which nobody may free. A list of `cells` is x, y, x, y and so on. */

#ifndef NCA_H
#define NCA_H

#include <stddef.h>
#include <stdint.h>

#ifndef NCA_API /* such as __declspec(dllexport) */
#define NCA_API
#endif

#ifdef __cplusplus
extern "C" {
#endif

/* A material is a number from 0 to NCA_MATERIALS - 1. Find it by name with nca_material. */
#define NCA_MATERIALS $materials
#define NCA_ENERGY NCA_MATERIALS /* its place among totals */
#define NCA_NONE (-1)
/* In place of a material to take, remove, pump, drain or read: all that is there of one phase. */
#define NCA_ANY_GAS (-2)
#define NCA_ANY_LIQUID (-3)

typedef struct nca_world nca_world;

typedef enum {
    NCA_OK,
    NCA_NO_MEMORY,
    NCA_OUTSIDE,      /* the cell is not on the map */
    NCA_BAD_NUMBER,   /* a size, an amount or a temperature is out of range */
    NCA_BAD_MATERIAL, /* there is no such material, or it is of the wrong phase */
    NCA_NOT_CARRIED,  /* this export has no channel for the material */
    NCA_OCCUPIED,     /* a solid or a door is there already */
    NCA_NO_ROOM,      /* what is in the cell has nowhere to go */
    NCA_NOT_FOUND,    /* there is no such door, standing flow, watch, room or plane */
    NCA_BAD_MAP,      /* the text is empty, is ragged, or has an unknown character */
    NCA_BAD_SAVE,     /* the bytes are no save, or a damaged one */
    NCA_NEWER_SAVE,
    NCA_OTHER_TABLE,  /* the save holds a material or a plane that is missing here, or differs */
    NCA_OTHER_PHYSICS /* the exported physics has no momentum, no ground or no fire */
} nca_status;

typedef enum { NCA_CLASSIC, NCA_INERTIAL, NCA_TOP_DOWN } nca_physics_kind;
typedef enum { NCA_SOLID, NCA_POWDER, NCA_LIQUID, NCA_GAS } nca_phase;
typedef enum { NCA_TOP, NCA_BOTTOM, NCA_LEFT, NCA_RIGHT } nca_side;
typedef enum {
$causes
    NCA_BY_ANYTHING
} nca_cause;

/* A quantity is one of these, or else a material, NCA_ANY_GAS or NCA_ANY_LIQUID, for its kg. */
enum {
    NCA_TEMPERATURE = -10,
    NCA_PRESSURE = -11,
    NCA_VELOCITY_X = -12,     /* m/s rightward, of the cell's mobile matter, by mass */
    NCA_VELOCITY_Y = -13,     /* m/s downward */
    NCA_FILL = -14,           /* the share of the cell that liquid and powder take */
    NCA_DEPTH = -15,          /* m of liquid, seen from above */
    NCA_GROUND = -16,         /* its height in m, seen from above */
    NCA_BURNING = -17,        /* W given off by reactions in the last tick; classic needs fire */
    NCA_MAIN_MATERIAL = -18,  /* as nca_material_at gives */
    NCA_SOLID_MATERIAL = -19  /* as nca_solid gives */
};

/* Exact quanta of each material, and their heat. Add two by adding their fields. */
typedef struct {
    int64_t quanta[NCA_MATERIALS];
    int64_t energy;
} nca_parcel;

/* high * 2^64 + low. A map's energy can pass 64 bits. */
typedef struct {
    int64_t high;
    uint64_t low;
} nca_total;

/* Open cells that are joined by their faces. An open door joins two rooms. */
typedef struct {
    double volume, gas_volume; /* m3 in all, and that which liquid and powder leave free */
    double pressure;           /* were the gas spread over its volume */
    double temperature;        /* the mean by heat capacity */
    int32_t cells, first_x;    /* how many it has, and the first in its top row */
    int32_t x, y, width, height; /* the rectangle around it */
} nca_room;

/* A watch's value went past its level. */
typedef struct {
    int64_t tick;
    double value;
    int32_t watch, x, y, quantity;
} nca_event;

/* `allocate` returns memory that is aligned as malloc's is, or NULL. It need not be zeroed. */
typedef struct {
    void *(*allocate)(void *context, size_t bytes);
    void (*release)(void *context, void *memory);
    void *context;
} nca_allocator;

/* The game's job system. It calls nca_run_job(world, index) once for each index below `count`, in
   any order and on any threads, and returns when all have returned. No job waits for another. */
typedef void nca_job_runner(void *context, nca_world *world, int count);

NCA_API const char *nca_explain(nca_status status);

/* What was exported. */
NCA_API int nca_physics(void);       /* an nca_physics_kind */
NCA_API double nca_cell_size(void);  /* a cell's side */
NCA_API double nca_headroom(void);   /* its height, seen from above; else 0 */
NCA_API int nca_material_count(void); /* NCA_MATERIALS */

/* Materials. Names are UTF-8, and are spelled as Python stores them: "carbon_dioxide". */
NCA_API int nca_material(const char *name);          /* or NCA_NONE */
NCA_API const char *nca_material_name(int material); /* or NULL */
NCA_API int nca_material_phase(int material);        /* an nca_phase, or NCA_NONE */
NCA_API uint32_t nca_material_colour(int material);  /* 0xRRGGBB */
NCA_API double nca_quantum(int material);            /* kg; J for NCA_ENERGY */
NCA_API double nca_full_mass(int material);          /* kg in a cell; a gas at 1 atm and 293.15 K */
NCA_API int nca_carries(int material);               /* whether it can be built or added */

/* Making a world: of vacuum, from a text map, or from a save. */
NCA_API nca_status nca_create(int width, int height, nca_world **world);
NCA_API nca_status nca_from_text(const char *text, size_t length, nca_world **world);
NCA_API nca_status nca_load(const void *bytes, size_t size, nca_world **world);
/* The same, with all of the world's memory from an allocator, which is copied. NULL is malloc. */
NCA_API nca_status nca_create_with(const nca_allocator *allocator, int width, int height,
                                   nca_world **world);
NCA_API nca_status nca_from_text_with(const nca_allocator *allocator, const char *text,
                                      size_t length, nca_world **world);
NCA_API nca_status nca_load_with(const nca_allocator *allocator, const void *bytes, size_t size,
                                 nca_world **world);
NCA_API void nca_destroy(nca_world *world);
/* Returns the save's size, and writes it if `capacity` is that or more. */
NCA_API size_t nca_save(const nca_world *world, void *bytes, size_t capacity);

/* Stepping never allocates, and cannot fail. */
NCA_API void nca_step(nca_world *world, int ticks);
NCA_API int64_t nca_tick(const nca_world *world);
NCA_API int nca_width(const nca_world *world);
NCA_API int nca_height(const nca_world *world);
NCA_API size_t nca_awake_tiles(const nca_world *world); /* that the last tick computed */
/* Printed as 16 hex digits, it is Python's checksum. */
NCA_API uint64_t nca_checksum(const nca_world *world);

/* From now on nca_step shares its work among so many jobs, from 1 to 256, with the same bits. It
   calls `runner` a few times in a tick, on its own thread. With 1, `runner` may be NULL. */
NCA_API nca_status nca_set_threads(nca_world *world, int threads, nca_job_runner *runner,
                                   void *context);
NCA_API void nca_run_job(nca_world *world, int index);

/* Edits. `moved` and `added` receive what really happened. */
NCA_API nca_status nca_dig(nca_world *world, int x, int y, nca_parcel *dug);
NCA_API nca_status nca_build(nca_world *world, int x, int y, int solid, double kelvin);
/* With NCA_NONE for a material, it takes from the cell's mix. */
NCA_API nca_status nca_take(nca_world *world, int x, int y, double kg, int material,
                            nca_parcel *taken);
/* `rest` receives what did not fit, and may be `parcel` itself. */
NCA_API nca_status nca_put(nca_world *world, int x, int y, const nca_parcel *parcel,
                           nca_parcel *rest);
NCA_API nca_status nca_add(nca_world *world, int x, int y, int material, double kg, double kelvin,
                           double *added);
NCA_API nca_status nca_remove(nca_world *world, int x, int y, int material, double kg,
                              double *moved);
NCA_API nca_status nca_pump(nca_world *world, int x, int y, int to_x, int to_y, int material,
                            double kg, double *moved);
NCA_API nca_status nca_add_heat(nca_world *world, int x, int y, double joules, double *added);
/* A match, which lights any fuel that can burn in the cell or beside it. Its kilojoule is in the
   ledger under NCA_BY_ADD_HEAT. It needs an export with fire. */
NCA_API nca_status nca_ignite(nca_world *world, int x, int y);
/* An impulse in N s on the cell's mobile matter, rightward and downward. Not in the classic physics. */
NCA_API nca_status nca_push(nca_world *world, int x, int y, double px, double py);
/* Seen from above. A negative height digs. */
NCA_API nca_status nca_raise_ground(nca_world *world, int x, int y, double metres);

/* The same edit in each of `count` cells, one after another, except that nca_build_cells fills them
   all at once. If any is refused, none is made. A result is an array of `count`. */
NCA_API nca_status nca_dig_cells(nca_world *world, const int32_t *cells, int count, nca_parcel *dug);
NCA_API nca_status nca_build_cells(nca_world *world, const int32_t *cells, int count, int solid,
                                   double kelvin);
NCA_API nca_status nca_take_cells(nca_world *world, const int32_t *cells, int count, double kg,
                                  int material, nca_parcel *taken);
NCA_API nca_status nca_add_cells(nca_world *world, const int32_t *cells, int count, int material,
                                 double kg, double kelvin, double *added);
NCA_API nca_status nca_remove_cells(nca_world *world, const int32_t *cells, int count, int material,
                                    double kg, double *moved);
NCA_API nca_status nca_add_heat_cells(nca_world *world, const int32_t *cells, int count,
                                      double joules, double *added);
NCA_API nca_status nca_ignite_cells(nca_world *world, const int32_t *cells, int count);
NCA_API nca_status nca_push_cells(nca_world *world, const int32_t *cells, int count, double px,
                                  double py);
NCA_API nca_status nca_raise_ground_cells(nca_world *world, const int32_t *cells, int count,
                                          double metres);

/* Doors start closed. With NCA_NONE, the leaf is the solid that is there, or else wood. */
NCA_API nca_status nca_add_door(nca_world *world, int x, int y, int solid);
NCA_API nca_status nca_set_door(nca_world *world, int x, int y, int open);
NCA_API int nca_door(const nca_world *world, int x, int y); /* 1 open, 0 closed, or NCA_NONE */
/* Returns how many there are, and writes the cells of the oldest `capacity`. */
NCA_API int nca_doors(const nca_world *world, int32_t *cells, int capacity);

/* Standing flows act before each tick. Rates are kg a game second, or watts. */
NCA_API nca_status nca_add_source(nca_world *world, int x, int y, int material, double rate,
                                  double kelvin, int *number);
NCA_API nca_status nca_add_drain(nca_world *world, int x, int y, int material, double rate,
                                 int *number);
NCA_API nca_status nca_add_pump(nca_world *world, int x, int y, int to_x, int to_y, int material,
                                double rate, int *number);
NCA_API nca_status nca_add_heater(nca_world *world, int x, int y, double watts, int *number);
NCA_API nca_status nca_set_rate(nca_world *world, int number, double rate);
NCA_API nca_status nca_remove_source(nca_world *world, int number);
NCA_API nca_status nca_source_total(const nca_world *world, int number, double *moved);
/* Returns how many there are, and writes the numbers of the oldest `capacity`. */
NCA_API int nca_sources(const nca_world *world, int32_t *numbers, int capacity);

/* Past an open edge lies space, or an atmosphere: `pascals` has NCA_MATERIALS values, or is NULL. */
NCA_API nca_status nca_open_edge(nca_world *world, nca_side side, const double *pascals,
                                 double kelvin);
/* In the inertial physics: m/s into the map, at an edge that is open to an atmosphere. */
NCA_API nca_status nca_set_wind(nca_world *world, nca_side side, double wind);
NCA_API nca_status nca_close_edge(nca_world *world, nca_side side);

/* Reads change nothing. Off the map they give 0, or NCA_NONE. */
NCA_API nca_status nca_cell(const nca_world *world, int x, int y, nca_parcel *all);
NCA_API double nca_mass(const nca_world *world, int x, int y, int material);
NCA_API double nca_temperature(const nca_world *world, int x, int y); /* vacuum: the world's mean */
NCA_API double nca_pressure(const nca_world *world, int x, int y);
NCA_API int nca_solid(const nca_world *world, int x, int y);
/* The solid, else what fills most of the cell, else NCA_NONE. */
NCA_API int nca_material_at(const nca_world *world, int x, int y);
/* Any quantity. One that this physics lacks, or that is none, is 0. */
NCA_API double nca_value(const nca_world *world, int x, int y, int quantity);

/* A rectangle of a quantity. `values` points at its top left cell, and each row begins `stride`
   cells after the one above it. So a negative stride fills a texture whose rows run upward. */
NCA_API nca_status nca_read(const nca_world *world, int x, int y, int width, int height,
                            int quantity, double *values, int stride);
NCA_API nca_status nca_read_floats(const nca_world *world, int x, int y, int width, int height,
                                   int quantity, float *values, int stride);
/* The same of colours: a byte each of red, green, blue and alpha. The stride is still in cells. */
NCA_API nca_status nca_paint_rectangle(const nca_world *world, int x, int y, int width, int height,
                                       uint8_t *pixels, int stride);
NCA_API void nca_paint(const nca_world *world, uint8_t *pixels); /* the whole map */

/* The tiles whose matter or ground changed since they were last returned, or in which a temperature
   did by over `kelvin`; at first, all. Writes x, y, width and height of up to `capacity`, and returns
   how many. The rest wait for the next call. */
#define NCA_TILE_WIDTH $tile_width
#define NCA_TILE_HEIGHT $tile_height
NCA_API int nca_changed_tiles(nca_world *world, double kelvin, int32_t *rectangles, int capacity);

/* Rooms. These allocate nothing, but they search in the world's own scratch memory. `masses` (kg)
   and `gases` (mole fractions) each receive NCA_MATERIALS values. A solid is NCA_NOT_FOUND. */
NCA_API nca_status nca_room_at(nca_world *world, int x, int y, nca_room *room, double *masses,
                               double *gases);
/* Returns how many cells the room has, or 0, and writes the first `capacity`, row by row. */
NCA_API int nca_room_cells(nca_world *world, int x, int y, int32_t *cells, int capacity);
/* Returns how many rooms there are, and writes the first `capacity`, in the order of their first
   cells. `labels` receives each cell's place in that order, or NCA_NONE, for the whole map. */
NCA_API int nca_rooms(nca_world *world, nca_room *rooms, int capacity, int32_t *labels);

/* An event each time that NCA_TEMPERATURE, NCA_PRESSURE or a material's kg goes above a level, or
   if `above` is 0, below it. Watches are saved, but are not in the checksum. */
NCA_API nca_status nca_watch(nca_world *world, int x, int y, int quantity, int above, double level,
                             int *number);
NCA_API nca_status nca_unwatch(nca_world *world, int number);
/* Takes up to `capacity` events, oldest first, and returns how many. The newest 100,000 are kept. */
NCA_API int nca_events(nca_world *world, nca_event *events, int capacity);

/* The planes that processes keep, such as one of your own. */
NCA_API int nca_plane(const char *name); /* or NCA_NONE */
NCA_API int32_t nca_plane_value(const nca_world *world, int x, int y, int plane);
NCA_API nca_status nca_set_plane(nca_world *world, int x, int y, int plane, int32_t value);

/* Each fills NCA_MATERIALS + 1 totals. Totals now == totals at the start + the ledger, exactly. */
NCA_API void nca_totals(const nca_world *world, nca_total *totals);
NCA_API void nca_ledger(const nca_world *world, nca_cause cause, nca_total *net);
NCA_API double nca_total_value(nca_total total);

#ifdef __cplusplus
}
#endif

#endif
