/* What the tracer keeps. native.py joins this folder's files, and mirrors what Python reads.

   Nothing here grows with the instructions run: there is a cell for each byte of memory, a
   position for each place in the call tree, and timelines that are compacted as they fill. */

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { PAGE_BITS = 10, PAGE = 1 << PAGE_BITS, CACHE = 1 << 15, TICK = 1 << 20 };
enum { MAX_FRAMES = 4096, MAX_VARIABLES = 1 << 16, MAX_ITEMS = 1 << 20, MAX_PUBLIC = 8 };
enum { NO_REGISTER = 64, FRAME_ADDRESS = 64, WEAK = 1 << 30, LONGEST_PADDING = 7 };
enum { RUNNING, REFUSED, TOO_DEEP, TOO_MANY };
enum { DECODE, DEFINE, CLAIM, PROGRESS };

/* A cell is HELD while its owner exists. GARBAGE is a copy of a byte that was never written. */
enum { HELD = 1, WRITTEN = 2, SECRET = 4, GARBAGE = 8, SETTLED = 16 };
typedef struct {
    uint32_t since, own_since; /* The first slots not yet counted; for garbage, its origin. */
    uint32_t epoch;            /* When it was written. */
    uint16_t owner;
    uint8_t flags, value;
} Cell;

/* In a slot, writes come first and reads after, so all that it counts is alive at one time.
   The count changes by `step` as it begins. In slots that were merged into it, it rose by `rise`. */
typedef struct { int32_t step, rise; uint32_t position; } Slot;
typedef struct { Slot *slots; uint32_t *renumbered, now, room, reading, peak, peak_position; } Timeline;

/* A PLAIN variable has no padding, union or bit-field. A PUBLISHED one outlasts the call. */
enum { COUNTED = 1, PLAIN = 2, BITFIELDS = 4, PUBLISHED = 8, LEARNS_WIDTH = 16 };
typedef struct {
    uint64_t *alive;     /* A bit for each position. */
    uint64_t magnitudes; /* The OR of its elements, with the negative ones inverted. */
    uint8_t *touched;    /* By depth in its frame, if it has no declared size. */
    Timeline time;
    uint32_t size, traits, element, negative, original, deeper, address;
    uint32_t alive_words, touched_room, read, written, initial;
    uint32_t block, marked_from, marked_to;
} Variable;

/* A stretch of straight code, on one path of calls. They are listed by their last visits. */
typedef struct { uint32_t address, context, epoch, older, newer, last_edge; } Position;
typedef struct { uint32_t from, to, address, count; } Edge;
typedef struct { uint32_t function, position, site; } Context;

enum { STRICT, PADDING, BITFIELD };
typedef struct { uint32_t address, position, variable, offset, excuse, used; } Origin;

/* A variable's place in its frame. Of those that hold a byte, the least penalty wins. */
typedef struct { uint32_t variable, base, offset, size, low, high, penalty, in_range_only; } Place;
typedef struct {
    const Place *places;
    uint32_t count, bases, rest, saved, extra, described, latched, alignment, active;
} Function;
/* Stack that is taken at run time, as for an array of variable length. */
typedef struct { uint32_t sp, low, high, variable; } Carving;
typedef struct {
    uint32_t function, context, position, level, top, sp, back, address;
    uint32_t lent; /* The stack below this has held the frames of its calls. */
    uint64_t changed;
    uint32_t registers[32];
} Frame;

enum {
    LOADS = 1, STORES = 2, CALLS = 4, BRANCHES = 8, COPIES = 16, MASKS = 32, STACKS = 64,
    ENTERS = 128, KEEPS = 256, JOINS = 512
};
typedef struct {
    uint32_t address, only_computes; /* The address plus 1, once known and if true. */
    uint32_t kind, size;
    uint64_t sources, targets, uses;
    uint32_t base, index, shift, offset, width, count, function, carves, carving_offset;
    uint8_t data[32];
} Instruction;

typedef struct { void *items; uint32_t count, room; } List;
typedef struct { uint64_t *keys; uint32_t *values, count, room; } Map;
typedef struct { const uint8_t *bytes; uint32_t size; } Public;

typedef struct {
    int (*reg_read)(void *uc, int id, void *value);
    int (*emu_stop)(void *uc);
    int (*ask)(uint32_t question, uint32_t about, Instruction *answer);
    void *uc;
    Variable *variables;
    uint64_t callee_saved;
    int32_t ids[64];
    uint32_t sp_register, stack_low, stack_high, active, stop;
    uint32_t variable_count, position, previous, site, deepest, public_count, patience;
    Public publics[MAX_PUBLIC];
    List positions, edges, contexts, origins;
    Timeline time;
    /* Python sees only the fields above. */
    uint64_t secret, garbage, stale, *changed;
    uint32_t straight; /* The next address if nothing is pending, or else 1, which is none. */
    uint32_t origin[64];
    uint8_t garbage_bytes[64];
    uint32_t epoch, block, newest, ticks, count, expected, last_kind;
    uint32_t borrowed, depth, carves, carving_offset;
    List pages, carvings;
    Map position_map, edge_map, context_map, origin_map;
    Function *functions;
    uint32_t function_count;
    Frame frames[MAX_FRAMES];
    Instruction instructions[CACHE];
    Cell *table[1 << (32 - PAGE_BITS)];
} State;

#define ITEM(list, type, n) (((type *)s->list.items)[n])
#define BIT(n) ((uint64_t)1 << (n))

/* The instruction in hand is still seen through, with whatever is harmless, and is the last. */
static void give_up(State *s, uint32_t reason) {
    if (!s->stop) s->stop = reason;
}

/* Room for at least `needed` items, the new ones zeroed. */
static void *grown(void *items, uint32_t *room, uint32_t needed, size_t size) {
    if (needed <= *room) return items;
    uint32_t larger = 2 * needed;
    char *moved = realloc(items, larger * size);
    if (!moved) abort();
    memset(moved + *room * size, 0, (larger - *room) * size);
    *room = larger;
    return moved;
}

static uint32_t append(List *list, size_t size) {
    list->items = grown(list->items, &list->room, list->count + 1, size);
    return list->count++;
}

static uint32_t probe(const Map *map, uint64_t key) {
    uint32_t at = (uint32_t)(key * 0x9e3779b97f4a7c15u >> 32) & (map->room - 1);
    while (map->values[at] && map->keys[at] != key) at = (at + 1) & (map->room - 1);
    return at;
}

/* The value under a pair of numbers. It is 0 if they are new, and the caller then sets it. */
static uint32_t *entry(State *s, Map *map, uint32_t first, uint32_t second) {
    uint64_t key = (uint64_t)first << 32 | second;
    if (2 * map->count >= map->room) {
        Map old = *map;
        if (old.count >= MAX_ITEMS) give_up(s, TOO_MANY);
        map->room = old.room ? 2 * old.room : 1024;
        map->keys = calloc(map->room, sizeof *map->keys);
        map->values = calloc(map->room, sizeof *map->values);
        if (!map->keys || !map->values) abort();
        for (uint32_t n = 0; n < old.room; n++) {
            if (!old.values[n]) continue;
            uint32_t at = probe(map, old.keys[n]);
            map->keys[at] = old.keys[n];
            map->values[at] = old.values[n];
        }
        free(old.keys);
        free(old.values);
    }
    uint32_t at = probe(map, key);
    map->count += !map->values[at];
    map->keys[at] = key;
    return &map->values[at];
}

static void add_page(State *s, uint32_t page) {
    uint32_t n = append(&s->pages, sizeof page);
    ITEM(pages, uint32_t, n) = page;
    if (!(s->table[page] = calloc(PAGE, sizeof(Cell)))) abort();
}

static inline Cell *cell(State *s, uint32_t address) {
    if (!s->table[address >> PAGE_BITS]) add_page(s, address >> PAGE_BITS);
    return &s->table[address >> PAGE_BITS][address % PAGE];
}

static void drop_pages(State *s) {
    while (s->pages.count) {
        uint32_t page = ITEM(pages, uint32_t, --s->pages.count);
        free(s->table[page]);
        s->table[page] = NULL;
    }
}

static uint32_t get(State *s, uint32_t number) {
    uint64_t value = 0;
    s->reg_read(s->uc, s->ids[number], &value);
    return (uint32_t)value;
}

static void ask(State *s, uint32_t question, uint32_t about, Instruction *answer) {
    if (!s->ask(question, about, answer)) give_up(s, REFUSED);
}

/* A new variable's number, or 0 if there are too many. */
uint32_t declare(State *s, uint32_t size, uint32_t element, uint32_t traits) {
    if (s->variable_count == MAX_VARIABLES) return 0;
    Variable *v = &s->variables[s->variable_count];
    v->size = size;
    v->element = element;
    v->traits = traits;
    v->marked_from = UINT32_MAX;
    v->time.slots = grown(NULL, &v->time.room, 2, sizeof(Slot));
    return v->original = s->variable_count++;
}

/* Item 0 of each list stands for none. */
State *create(uint32_t functions) {
    State *s = calloc(1, sizeof(State));
    if (!s) abort();
    s->variables = calloc(MAX_VARIABLES, sizeof(Variable));
    s->functions = calloc(s->function_count = functions, sizeof(Function));
    if (!s->variables || !s->functions) abort();
    s->time.slots = grown(NULL, &s->time.room, 2, sizeof(Slot));
    declare(s, 0, 0, 0);
    append(&s->positions, sizeof(Position));
    append(&s->edges, sizeof(Edge));
    append(&s->contexts, sizeof(Context));
    append(&s->origins, sizeof(Origin));
    return s;
}

void destroy(State *s) {
    List *lists[] = {&s->positions, &s->edges, &s->contexts, &s->origins, &s->pages, &s->carvings};
    Map *maps[] = {&s->position_map, &s->edge_map, &s->context_map, &s->origin_map};
    drop_pages(s);
    for (size_t n = 0; n < sizeof lists / sizeof *lists; n++) free(lists[n]->items);
    for (size_t n = 0; n < sizeof maps / sizeof *maps; n++) free(maps[n]->keys), free(maps[n]->values);
    for (Variable *v = s->variables; v < s->variables + s->variable_count; v++)
        free(v->alive), free(v->touched), free(v->time.slots);
    free(s->time.slots);
    free(s->variables);
    free(s->functions);
    free(s);
}
