/* Loads and stores: what they keep alive, and whether they move secrets or garbage. */

/* Padding closely follows a member. */
static int may_be_padding(State *s, uint32_t address) {
    for (uint32_t back = 1; back <= LONGEST_PADDING; back++)
        if (cell(s, address - back)->flags & WRITTEN) return 1;
    return 0;
}

/* Note a read of a byte that was never written. It is reported only if the value is used. */
static uint32_t origin_of(State *s, uint32_t address, uint32_t owner) {
    const Variable *v = &s->variables[owner];
    uint32_t excuse = v->traits & BITFIELDS ? BITFIELD
                      : !(v->traits & PLAIN) && may_be_padding(s, address) ? PADDING : STRICT;
    uint32_t at = s->frames[s->depth - 1].address;
    uint32_t *known = entry(s, &s->origin_map, at, owner << 2 | excuse);
    if (!*known) *known = append(&s->origins, sizeof(Origin));
    Origin *origin = &ITEM(origins, Origin, *known);
    if (!origin->used) *origin = (Origin){at, s->position, owner, address - v->address, excuse, 0};
    return *known;
}

static inline void keep_alive(State *s, Cell *c, int32_t bytes) {
    Variable *v = &s->variables[c->owner];
    if (!(v->traits & COUNTED)) return;
    v->read = 1;
    if (!c->epoch) v->initial = 1;
    count_alive(&s->time, c->since, bytes, s->position);
    count_alive(&v->time, c->own_since, bytes, s->position);
    mark_since(s, v, c->epoch);
    for (int32_t n = 0; n < bytes; n++) c[n].since = s->time.now + 1, c[n].own_since = v->time.now + 1;
}

static inline int alike(const Cell *a, const Cell *b) {
    return !((a->since ^ b->since) | (a->own_since ^ b->own_since) | (a->epoch ^ b->epoch) |
             (uint32_t)(a->owner ^ b->owner) | (uint32_t)(a->flags ^ b->flags));
}

static void load_garbage(State *s, const Instruction *in, uint32_t address, uint32_t byte, uint32_t to) {
    Cell *c = cell(s, address);
    if (!(c->flags & GARBAGE) && in->kind & STACKS) return;
    uint32_t origin = c->flags & GARBAGE ? c->since : origin_of(s, address, c->owner);
    const Variable *v = &s->variables[c->owner];
    /* A function that fetches one element of its own variable means to read it. */
    if (!(c->flags & GARBAGE) && v->traits & PLAIN && in->count == 1 && in->width == v->element &&
        address - s->stack_low < s->frames[s->depth - 1].top - s->stack_low)
        ITEM(origins, Origin, origin).used = 1;
    if (!(s->garbage & BIT(to))) s->garbage_bytes[to] = 0;
    s->garbage |= BIT(to);
    s->garbage_bytes[to] |= (uint8_t)(1 << byte);
    if (s->garbage_bytes[to] == (1 << in->width) - 1) s->garbage_bytes[to] = 15;
    s->origin[to] = origin;
}

/* A public value may be computed from secrets. Once it lies whole in memory, it is no secret. That
   is looked for as its last byte is written and as its first is read, since either may come early. */
static void declassify(State *s, const Public *p, uint32_t start) {
    uint32_t n = 0;
    while (n < p->size && cell(s, start + n)->value == p->bytes[n]) n++;
    if (n == p->size)
        while (n--) cell(s, start + n)->flags &= (uint8_t)~SECRET;
}

static inline void load(State *s, const Instruction *in, uint32_t address, uint32_t to, int secret) {
    Cell *c = cell(s, address);
    for (uint32_t n = 0; c->flags & SECRET && n < s->public_count; n++)
        if (c->value == s->publics[n].bytes[0]) declassify(s, &s->publics[n], address);
    uint32_t width = in->width, flags = c->flags;
    int pops = in->kind & STACKS;
    s->garbage &= ~BIT(to);
    if (width == 4 && flags & WRITTEN && !pops && address % PAGE <= PAGE - 4 && alike(c, c + 1) &&
        alike(c, c + 2) && alike(c, c + 3)) {
        keep_alive(s, c, 4);
    } else {
        for (uint32_t n = 0; n < width; n++) {
            c = cell(s, address + n);
            if (!(c->flags & HELD) && !pops) find_owner(s, address + n, 1, 0);
            flags |= c->flags;
            /* To free a small frame, a compiler may pop its variables into spare registers. */
            if (pops && s->variables[c->owner].size) continue;
            if (c->flags & WRITTEN) keep_alive(s, c, 1);
            else load_garbage(s, in, address + n, n, to);
        }
    }
    s->secret = secret || flags & SECRET ? s->secret | BIT(to) : s->secret & ~BIT(to);
}

static inline void note_element(Variable *v, uint64_t value) {
    uint32_t spare = 64 - 8 * v->element;
    value <<= spare;
    if (value >> 63) v->negative = 1, value = ~value;
    v->magnitudes |= value >> spare;
}

static void note_elements(State *s, Variable *v, uint32_t address, uint32_t width) {
    if (v->traits & LEARNS_WIDTH && v->element != width) {
        if (v->element) v->traits &= ~(uint32_t)LEARNS_WIDTH;
        v->element = v->element ? 0 : width;
    }
    for (uint32_t end = address + 1; v->element && end <= address + width; end++) {
        if (end & (v->element - 1)) continue;
        uint64_t value = 0;
        for (uint32_t n = 1; n <= v->element; n++) value = value << 8 | cell(s, end - n)->value;
        note_element(v, value);
    }
}

/* Even a value that is never read needs its room while it is written. The first write to a variable
   starts a position, so that it does not meet those that died earlier in the same straight code. */
static inline void occupy(State *s, Variable *v, uint32_t flags) {
    if (v->block != s->block) {
        uint32_t at = s->frames[s->depth - 1].address;
        v->block = s->block;
        if (ITEM(positions, Position, s->position).address != at) move(s, at);
    }
    v->written |= flags;
    mark(v, s->position);
    begin_writing(s, &s->time);
    begin_writing(s, &v->time);
}

static inline void put(State *s, uint32_t address, uint32_t width, uint32_t value, uint32_t flags,
                       int saves) {
    Variable *v = NULL;
    for (uint32_t n = 0; n < width; n++) {
        Cell *c = cell(s, address + n);
        if (!(c->flags & SETTLED) && (!n || !(c->flags & HELD))) find_owner(s, address + n, width - n, saves);
        if (v != &s->variables[c->owner]) {
            v = &s->variables[c->owner];
            if (v->traits & COUNTED) occupy(s, v, flags);
        }
        c->since = s->time.now;
        c->own_since = v->time.now;
        c->epoch = s->epoch;
        c->flags = (uint8_t)((c->flags & (HELD | SETTLED)) | flags);
        c->value = (uint8_t)(value >> 8 * n);
    }
    if (v->element == width && !(address & (width - 1))) note_element(v, value);
    else if (v->element || v->traits & LEARNS_WIDTH) note_elements(s, v, address, width);
}

static void store_garbage(State *s, uint32_t address, uint32_t width, uint32_t from) {
    Origin *origin = &ITEM(origins, Origin, s->origin[from]);
    for (uint32_t n = 0; n < width; n++) {
        Cell *c = cell(s, address + n);
        if (!(s->garbage_bytes[from] >> n & 1)) continue;
        c->flags = (uint8_t)((c->flags & ~WRITTEN) | GARBAGE);
        c->since = s->origin[from];
        if (s->variables[c->owner].traits & PUBLISHED && origin->excuse == STRICT) origin->used = 1;
    }
}

static inline void store(State *s, const Instruction *in, uint32_t address, uint32_t from, int secret) {
    uint64_t unchanged = s->callee_saved & ~s->frames[s->depth - 1].changed;
    int saves = in->kind & STACKS || (in->base == s->sp_register && unchanged & BIT(from));
    uint32_t value = get(s, from);
    secret = secret || s->secret & BIT(from);
    put(s, address, in->width, value, secret ? WRITTEN | SECRET : WRITTEN, saves);
    if (s->garbage & BIT(from)) store_garbage(s, address, in->width, from);
    for (uint32_t n = 0; secret && n < s->public_count; n++) {
        const Public *p = &s->publics[n];
        if ((uint8_t)(value >> 8 * (in->width - 1)) == p->bytes[p->size - 1])
            declassify(s, p, address + in->width - p->size);
    }
}

/* What a function that is answered in Python writes: `bytes`, or else a copy of those at `from`. */
void fill(State *s, uint32_t address, const uint8_t *bytes, uint32_t from, uint32_t size, int secret) {
    for (uint32_t n = 0; n < size; n++) {
        Cell *old = bytes ? NULL : cell(s, from + n);
        if (bytes) {
            put(s, address + n, 1, bytes[n], secret ? WRITTEN | SECRET : WRITTEN, 0);
        } else if (old->flags & WRITTEN) {
            keep_alive(s, old, 1);
            put(s, address + n, 1, old->value, old->flags & (WRITTEN | SECRET), 0);
        }
    }
}
