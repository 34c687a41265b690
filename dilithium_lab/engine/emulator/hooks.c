/* The hooks of hooks.py, for the host. native.py compiles this file and mirrors its structures. */

#include <stdint.h>
#include <stdlib.h>

enum { NONE, LIMIT, UNALIGNED, OVERRUN, FULL, REFUSED };
enum { BRANCH, ADDRESS, OPERAND };
enum { NO_REGISTER = 32, CACHE = 1 << 17, MAX_FRAMES = 1 << 12 };

typedef struct { uint32_t address, size, instructions, cycles, owner, is_entry, dip, last, branches; } Block;
typedef struct { uint32_t address, base, scaled, shift, offset, width, mask, operands, sample; } Probe;
typedef struct { uint64_t function, instructions, cycles, own[2], lowest, stack_pointer; } Call;
typedef struct { uint32_t kind, position, value; } Event;
typedef struct {
    uint32_t function, return_address, stack_pointer, outer_lowest;
    uint64_t instructions, cycles, inner_instructions, inner_cycles;
} Frame;

typedef struct {
    int (*reg_read)(void *uc, int id, void *value);
    int (*emu_stop)(void *uc);
    int (*describe)(uint32_t address, uint32_t size, uint32_t *fields);
    const int32_t *registers;
    const uint8_t *watched;
    const uint32_t (*bounds)[2];
    uint64_t (*own)[2];
    Call *calls;
    Event *events;
    uint64_t limit, instructions, cycles, call_count, event_count, max_events;
    uint32_t sp, link, taken_branch, slots_start, slot_bits, slots, tracing;
    uint32_t lowest, stop, position, culprit, end, owner, depth, last, branched;
    /* Python sees only the fields above. */
    Frame frames[MAX_FRAMES];
    Block blocks[CACHE];
    Probe probes[CACHE];
} State;

typedef struct { State *state; uint32_t dip; } Sample;

State *create(void) { return calloc(1, sizeof(State)); }

void destroy(State *s) {
    free(s->calls);
    free(s->events);
    free(s);
}

/* Code in flash and code in RAM share their low address bits, so the high bits move the line. */
static uint32_t line(uint32_t address) { return ((address >> 1) + (address >> 24) * 4099) % CACHE; }

static uint32_t get(State *s, void *uc, uint32_t number) {
    uint32_t value;
    s->reg_read(uc, s->registers[number], &value);
    return value;
}

static void stop(State *s, void *uc, uint32_t reason, uint32_t culprit) {
    s->stop = reason;
    s->culprit = culprit;
    if (uc) s->emu_stop(uc);
}

/* Room for one more item. Capacity doubles whenever the count is a power of two. */
static void *grown(State *s, void *items, uint64_t count, size_t size) {
    if (count & (count - 1)) return items;
    return count > s->max_events ? NULL : realloc(items, (count ? 2 * count : 1) * size);
}

static void record(State *s, void *uc, uint32_t kind, uint32_t position, uint32_t value) {
    if (!s->tracing) return;
    Event *events = grown(s, s->events, s->event_count, sizeof(Event));
    if (!events) {
        stop(s, uc, FULL, 0);
        return;
    }
    s->events = events;
    events[s->event_count++] = (Event){kind, position, value};
}

static void charge(State *s, uint32_t owner, uint32_t instructions, uint32_t cycles) {
    s->instructions += instructions;
    s->cycles += cycles;
    s->own[owner][0] += instructions;
    s->own[owner][1] += cycles;
}

static void take_branch(State *s) {
    if (s->end) charge(s, s->owner, 0, s->taken_branch);
}

static void sample_stack(State *s, void *uc, uint32_t dip) {
    uint32_t sp = get(s, uc, s->sp), lowest = sp > dip ? sp - dip : 0;
    if (lowest < s->lowest) s->lowest = lowest;
}

static void enter(State *s, void *uc, uint32_t function) {
    uint32_t sp = get(s, uc, s->sp), back = get(s, uc, s->link) & ~1u;
    const Frame *top = s->depth ? &s->frames[s->depth - 1] : NULL;
    if (top && top->function == function && top->stack_pointer == sp) return;
    if (s->depth == MAX_FRAMES) {
        stop(s, uc, FULL, 0);
        return;
    }
    s->frames[s->depth++] = (Frame){function, back, sp, s->lowest, s->instructions, s->cycles, 0, 0};
    s->lowest = sp;
}

static void leave(State *s, void *uc) {
    const Frame *f = &s->frames[--s->depth];
    uint64_t instructions = s->instructions - f->instructions, cycles = s->cycles - f->cycles;
    Call *calls = grown(s, s->calls, s->call_count, sizeof(Call));
    if (!calls) {
        stop(s, uc, FULL, 0);
        return;
    }
    s->calls = calls;
    calls[s->call_count++] = (Call){f->function, instructions, cycles,
        {instructions - f->inner_instructions, cycles - f->inner_cycles}, s->lowest, f->stack_pointer};
    if (f->outer_lowest < s->lowest) s->lowest = f->outer_lowest;
    if (s->depth) {
        s->frames[s->depth - 1].inner_instructions += instructions;
        s->frames[s->depth - 1].inner_cycles += cycles;
    }
}

void finish(State *s) {
    take_branch(s);
    while (s->depth) leave(s, NULL);
}

void on_block(void *uc, uint64_t wide_address, uint32_t size, State *s) {
    uint32_t address = (uint32_t)wide_address;
    Block *block = &s->blocks[line(address)];
    if (block->address != address || block->size != size) {
        if (!s->describe(address, size, &block->instructions)) {
            stop(s, uc, REFUSED, 0);
            return;
        }
        block->address = address;
        block->size = size;
    }
    if (address != s->end) take_branch(s);
    while (s->depth && s->frames[s->depth - 1].return_address == address &&
           get(s, uc, s->sp) >= s->frames[s->depth - 1].stack_pointer)
        leave(s, uc);
    if (block->is_entry && s->watched[block->owner]) enter(s, uc, block->owner);
    if (block->dip) sample_stack(s, uc, block->dip);
    if (s->branched || address != s->end) record(s, uc, BRANCH, s->last, address);
    s->last = block->last;
    s->branched = block->branches;
    charge(s, block->owner, block->instructions, block->cycles);
    s->position = address;
    s->end = address + size;
    s->owner = block->owner;
    if (s->instructions > s->limit) stop(s, uc, LIMIT, 0);
}

void on_stack_sample(void *uc, uint64_t address, uint32_t size, const Sample *sample) {
    (void)address, (void)size;
    sample_stack(sample->state, uc, sample->dip);
}

void on_instruction(void *uc, uint64_t wide_position, uint32_t size, State *s) {
    uint32_t position = (uint32_t)wide_position;
    Probe *probe = &s->probes[line(position)];
    (void)size;
    if (s->stop) return;
    s->position = position;
    if (probe->address != (position | 1)) {
        if (!s->describe(position, 0, &probe->base)) {
            stop(s, uc, REFUSED, 0);
            return;
        }
        probe->address = position | 1;
    }
    if (probe->sample) sample_stack(s, uc, probe->sample - 1);
    for (uint32_t number = 0, rest = probe->operands; rest; number++, rest >>= 1)
        if (rest & 1) record(s, uc, OPERAND, position, get(s, uc, number));
    if (!probe->width) return;
    uint32_t index = probe->scaled == NO_REGISTER ? 0 : get(s, uc, probe->scaled) << probe->shift;
    uint32_t address = get(s, uc, probe->base) + index + probe->offset;
    uint32_t slot = (address - s->slots_start) >> s->slot_bits;
    record(s, uc, ADDRESS, position, address);
    uint32_t skew = address & (probe->width - 1) & 3;
    if (skew) charge(s, s->owner, 0, 1 + (probe->width > 2 && skew & 1));
    if (address & probe->mask)
        stop(s, uc, UNALIGNED, address);
    else if (slot < s->slots && (address < s->bounds[slot][0] || address + probe->width > s->bounds[slot][1]))
        stop(s, uc, OVERRUN, address);
}

/* The hook of armv81.py. */
enum { CSEL, CSINC, CSINV, CSNEG, WLS, LE };
typedef struct {
    int (*reg_read)(void *uc, int id, void *value);
    int (*reg_write)(void *uc, int id, const void *value);
    int32_t pc, flags, result, first, second;
    uint32_t kind, truth;
} Patch;

void on_patch(void *uc, uint64_t address, uint32_t size, const Patch *p) {
    uint32_t first = 0, second = 0, flags, next = ((uint32_t)address + 4) | 1;
    (void)size;
    if (p->first) p->reg_read(uc, p->first, &first);
    if (p->kind < WLS) {
        if (p->second) p->reg_read(uc, p->second, &second);
        p->reg_read(uc, p->flags, &flags);
        const uint32_t others[] = {second, second + 1, ~second, -second};
        p->reg_write(uc, p->result, p->truth >> (flags >> 28) & 1 ? &first : &others[p->kind]);
        return;
    }
    int branches = p->kind == LE ? first > 1 : first == 0;
    first -= branches;
    if (branches == (p->kind == LE)) p->reg_write(uc, p->result, &first);
    if (!branches) p->reg_write(uc, p->pc, &next);
}
