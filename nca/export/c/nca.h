/* A world of heat, liquids, gases and sand, written by `nca export`. It gives the same bits as the
   Python package, on every machine.

   A cell is a cubic metre, x runs right and y down, and fifteen ticks make a game second. Units are
   kg, K, J and Pa. Worlds share nothing, so each may run on a thread of its own. A call that does
   not return NCA_OK has changed nothing. A pointer for a result may be NULL. */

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
    NCA_NOT_FOUND,    /* there is no such door, standing flow or plane */
    NCA_BAD_MAP,      /* the text is empty, is ragged, or has an unknown character */
    NCA_BAD_SAVE,     /* the bytes are no save, or a damaged one */
    NCA_NEWER_SAVE,
    NCA_OTHER_TABLE /* the save holds a material or a plane that is missing here, or differs */
} nca_status;

typedef enum { NCA_SOLID, NCA_POWDER, NCA_LIQUID, NCA_GAS } nca_phase;
typedef enum { NCA_TOP, NCA_BOTTOM, NCA_LEFT, NCA_RIGHT } nca_side;
typedef enum {
$causes
    NCA_BY_ANYTHING
} nca_cause;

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

NCA_API const char *nca_explain(nca_status status);

/* Materials. Names are UTF-8, and are spelled as Python stores them: "carbon_dioxide". */
NCA_API int nca_material(const char *name);          /* or NCA_NONE */
NCA_API const char *nca_material_name(int material); /* or NULL */
NCA_API int nca_material_phase(int material);        /* an nca_phase, or NCA_NONE */
NCA_API uint32_t nca_material_colour(int material);  /* 0xRRGGBB */
NCA_API double nca_quantum(int material);            /* kg; J for NCA_ENERGY */

/* Making a world: of vacuum, from a text map, or from a save. */
NCA_API nca_status nca_create(int width, int height, nca_world **world);
NCA_API nca_status nca_from_text(const char *text, size_t length, nca_world **world);
NCA_API nca_status nca_load(const void *bytes, size_t size, nca_world **world);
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

/* Doors start closed. With NCA_NONE, the leaf is the solid that is there, or else wood. */
NCA_API nca_status nca_add_door(nca_world *world, int x, int y, int solid);
NCA_API nca_status nca_set_door(nca_world *world, int x, int y, int open);
NCA_API int nca_door(const nca_world *world, int x, int y); /* 1 open, 0 closed, or NCA_NONE */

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
/* Red, green, blue and alpha for each cell, row by row: 4 * width * height bytes. */
NCA_API void nca_paint(const nca_world *world, uint8_t *pixels);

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
