/* The one hook, which Unicorn calls before each instruction that runs.

   Addresses are worked out from the registers. Unicorn's hooks on memory would be simpler, but they
   take every access off its fast path. */

/* Garbage that is only moved about does no harm. Masking keeps a part of a word, such as a
   bit-field or the bytes that were written. */
static void follow_garbage(State *s, const Instruction *in) {
    uint64_t used = s->garbage & in->uses, copied = in->kind & COPIES ? s->garbage & in->sources : 0;
    for (uint32_t n = 0; n < 64; n++) {
        Origin *origin = &ITEM(origins, Origin, s->origin[n]);
        int masked = in->kind & MASKS && (s->garbage_bytes[n] != 15 || origin->excuse == BITFIELD);
        if (used & BIT(n) && !masked) origin->used = 1;
        for (uint32_t to = 0; copied & BIT(n) && to < 64; to++)
            if (in->targets & BIT(to)) s->origin[to] = s->origin[n], s->garbage_bytes[to] = s->garbage_bytes[n];
    }
    if (copied) s->garbage |= in->targets;
    else if (!(in->kind & (LOADS | STORES | KEEPS))) s->garbage &= ~in->targets;
}

static inline void transfer(State *s, const Frame *f, const Instruction *in) {
    uint32_t address = in->offset + (in->base == s->sp_register && !s->borrowed ? f->sp : get(s, in->base));
    int secret = (s->secret & in->sources) != 0;
    if (in->index != NO_REGISTER) address += get(s, in->index) << in->shift;
    for (uint32_t n = 0; n < in->count; n++, address += in->width) {
        if (in->kind & LOADS) load(s, in, address, in->data[n], secret);
        else store(s, in, address, in->data[n], secret);
    }
}

static inline void follow_secrets(State *s, const Instruction *in) {
    uint64_t kept = in->kind & KEEPS ? s->secret : s->secret & ~in->targets;
    s->secret = kept | (s->secret & in->sources ? in->targets : 0);
}

__attribute__((noinline)) static void step(State *s, Instruction *in, uint32_t address) {
    if (in->address != (address | 1)) {
        ask(s, DECODE, address, in);
        if (s->stop) {
            s->active = 0, s->emu_stop(s->uc);
            return;
        }
        in->address = address | 1;
    }
    if (!s->depth) enter(s, in, address, 0), s->block++;
    Frame *f = &s->frames[s->depth - 1];
    if (s->stale) {
        if (s->stale & BIT(s->sp_register)) follow_stack(s, f);
        read_bases(s, f, (uint32_t)s->stale & s->functions[f->function].bases);
    }
    /* The hook does not see an instruction that an IT skips, which may be a branch. */
    if ((s->last_kind & BRANCHES || in->kind & JOINS || address != s->expected) && s->previous) {
        s->block++;
        follow_branch(s, in, address);
        f = &s->frames[s->depth - 1];
        if (s->ticks > s->patience * s->pages.count) compact(s);
    }
    f->address = address;
    if (s->garbage) follow_garbage(s, in);
    if (in->kind & (LOADS | STORES)) transfer(s, f, in);
    else follow_secrets(s, in);
    f->changed |= in->targets;
    s->stale = in->targets & (BIT(s->sp_register) | s->functions[f->function].bases);
    s->carves = in->carves;
    s->carving_offset = in->carving_offset;
    s->last_kind = in->kind;
    s->previous = address | 1;
    s->expected = address + in->size;
    s->changed = &f->changed;
    s->straight = s->stale || s->garbage || in->kind & BRANCHES ? 1 : s->expected;
    if (!s->stale && !(in->kind & (LOADS | STORES | BRANCHES | JOINS))) in->only_computes = in->address;
    if (++s->count >= TICK) ask(s, PROGRESS, s->count, NULL), s->count = 0;
    if (s->stop) s->active = 0, s->emu_stop(s->uc);
}

void on_instruction(void *uc, uint64_t wide_address, uint32_t size, State *const *current) {
    State *s = *current;
    uint32_t address = (uint32_t)wide_address;
    (void)size;
    if (!s || !s->active) return;
    Instruction *in = &s->instructions[((address >> 1) + (address >> 24) * 4099) % CACHE];
    /* Most instructions just compute, in the middle of straight code. */
    if (address == s->straight && in->only_computes == (address | 1)) {
        follow_secrets(s, in);
        *s->changed |= in->targets;
        s->straight = s->expected = address + in->size;
        s->count++;
    } else {
        s->uc = uc;
        step(s, in, address);
    }
}

void start(State *s) {
    drop_pages(s);
    for (uint32_t n = 0; n < s->positions.count; n++) ITEM(positions, Position, n).epoch = 0;
    for (uint32_t n = 0; n < s->variable_count; n++) {
        Variable *v = &s->variables[n];
        v->marked_from = UINT32_MAX;
        v->marked_to = v->block = 0;
    }
    while (s->depth) leave(s);
    s->secret = s->garbage = s->stale = 0;
    s->position = s->previous = s->newest = s->epoch = s->block = s->last_kind = s->borrowed = 0;
    s->carvings.count = s->stop = 0;
    s->straight = 1;
    s->active = 1;
}

/* `result` has the bit of the register that holds the result, if there is one. */
void finish(State *s, uint64_t result) {
    s->active = 0;
    for (uint32_t n = 0; n < 64; n++) {
        Origin *origin = &ITEM(origins, Origin, s->origin[n]);
        if (s->garbage & result & BIT(n) && s->garbage_bytes[n] == 15) origin->used = 1;
    }
    for (uint32_t n = 0; n < s->variable_count; n++) close_timeline(timeline(s, n));
}

/* The cells of the n-th page in use, or NULL after the last. */
const Cell *page(State *s, uint32_t n, uint32_t *address) {
    if (n >= s->pages.count) return NULL;
    *address = ITEM(pages, uint32_t, n) << PAGE_BITS;
    return s->table[ITEM(pages, uint32_t, n)];
}
