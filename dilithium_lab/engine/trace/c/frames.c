/* Follow calls and the stack pointer, and find the variable that a byte of the stack belongs to. */

void define(State *s, uint32_t function, const Place *places, uint32_t count, uint32_t bases,
            uint32_t rest, uint32_t saved, uint32_t extra, uint32_t described, uint32_t latched,
            uint32_t alignment) {
    s->functions[function] =
        (Function){places, count, bases, rest, saved, extra, described, latched, alignment, 0};
}

/* A recursive call shares the positions of the outermost one. */
static uint32_t context_of(State *s, uint32_t position, uint32_t function) {
    uint32_t *known = entry(s, &s->context_map, position, function);
    for (uint32_t p = position; p && !*known;) {
        uint32_t outer = ITEM(positions, Position, p).context;
        if (ITEM(contexts, Context, outer).function == function) *known = outer;
        p = ITEM(contexts, Context, outer).position;
    }
    if (!*known) {
        *known = append(&s->contexts, sizeof(Context));
        ITEM(contexts, Context, *known) = (Context){function, position, s->previous & ~1u};
    }
    return *known;
}

/* GCC places over-aligned variables by a register that it later reuses. So such a register keeps
   the first value that is aligned and in the frame. */
static void read_bases(State *s, Frame *f, uint32_t bases) {
    const Function *function = &s->functions[f->function];
    for (uint32_t n = 0; bases; n++, bases >>= 1) {
        if (!(bases & 1)) continue;
        uint32_t value = get(s, n);
        if (!(function->latched >> n & 1)) f->registers[n] = value;
        else if (!f->registers[n] && f->sp <= value && value < f->top && value % function->alignment == 0)
            f->registers[n] = value;
    }
}

static void enter(State *s, const Instruction *first, uint32_t address, uint32_t back) {
    Function *function = &s->functions[first->function];
    if (s->depth == MAX_FRAMES - 1) give_up(s, TOO_DEEP);
    if (!function->rest) ask(s, DEFINE, first->function, NULL);
    Frame *f = &s->frames[s->depth++];
    s->site = s->previous & ~1u;
    f->function = first->function;
    f->context = context_of(s, s->position, first->function);
    f->level = function->active++;
    f->top = f->sp = get(s, s->sp_register);
    f->back = back;
    f->lent = 0;
    if (f > s->frames && f[-1].lent < f->top) f[-1].lent = f->top;
    f->changed = 0;
    if (function->latched) memset(f->registers, 0, sizeof f->registers);
    read_bases(s, f, function->bases);
    arrive(s, position_at(s, f->context, address));
}

static void leave(State *s) { s->functions[s->frames[--s->depth].function].active--; }

/* The bytes keep their last owner, and whether they are secret. */
void release(State *s, uint32_t address, uint32_t size) {
    for (; size; size--, address++) {
        Cell *page = s->table[address >> PAGE_BITS];
        if (page) page[address % PAGE].flags &= SECRET;
    }
}

static void follow_stack(State *s, Frame *f) {
    uint32_t sp = get(s, s->sp_register);
    /* Assembly may borrow the register for other work. */
    if ((s->borrowed = sp < s->stack_low || sp > s->stack_high)) return;
    if (sp > f->sp) release(s, f->sp, sp - f->sp);
    while (s->carvings.count && ITEM(carvings, Carving, s->carvings.count - 1).sp < sp)
        s->carvings.count--;
    if (sp < f->sp && s->carves) {
        uint32_t n = append(&s->carvings, sizeof(Carving)), up = s->carving_offset;
        ITEM(carvings, Carving, n) = (Carving){sp, sp + up, f->sp + up, s->carves};
    }
    if (sp + s->deepest < s->frames[0].top) s->deepest = s->frames[0].top - sp;
    f->sp = sp;
}

/* After a branch: tell a call, a return and a tail call from a jump within the function. */
static void follow_branch(State *s, const Instruction *next, uint32_t address) {
    Frame *f = &s->frames[s->depth - 1];
    int elsewhere = next->function != f->function, enters = next->kind & ENTERS;
    if (s->last_kind & CALLS && address != s->expected && (elsewhere || enters)) {
        enter(s, next, address, s->expected);
        return;
    }
    if (elsewhere && enters && f->sp == f->top && address != f->back) {
        leave(s);
        enter(s, next, address, f->back);
        return;
    }
    /* A switch's helper returns past its table, and longjmp leaves many frames at once. */
    uint32_t sp = f->sp;
    if (s->depth > 1 && sp >= f->top &&
        (address == f->back || (elsewhere && next->function == f[-1].function)))
        leave(s), f--;
    while (s->depth > 1 && sp > f->top) leave(s), f--;
    f->sp = sp;
    move(s, address);
}

/* Each level of a recursion has variables of its own. */
static uint32_t instance(State *s, uint32_t number, uint32_t level) {
    for (; level; level--) {
        Variable *v = &s->variables[number];
        if (!v->deeper) {
            if (!(v->deeper = declare(s, v->size, v->element, v->traits))) give_up(s, TOO_MANY);
            else s->variables[v->deeper].original = v->original;
        }
        number = v->deeper;
    }
    return number;
}

static const Place *best_place(State *s, const Frame *f, uint32_t address, uint32_t *start,
                               int *is_sure) {
    const Function *function = &s->functions[f->function];
    const Place *best = NULL;
    uint32_t least = UINT32_MAX;
    *is_sure = 1;
    for (const Place *p = function->places; p < function->places + function->count; p++) {
        uint32_t base = p->base == FRAME_ADDRESS ? f->top : f->registers[p->base];
        uint32_t first = (p->base == s->sp_register ? f->sp : base) + p->offset;
        if (address - first >= p->size) continue;
        /* A structure that is passed by value lies mostly in the caller's frame. */
        if (p->penalty < WEAK && first + p->size > f->top) continue;
        /* Variables of different scopes share bytes, and an optimiser moves code out of its scope. */
        uint32_t at = f->address;
        uint32_t distance = at < p->low ? p->low - at : at >= p->high ? at + 1 - p->high : 0;
        if (distance && p->in_range_only) continue;
        if (best && best->variable != p->variable) *is_sure = 0;
        if (distance + p->penalty < least) least = distance + p->penalty, best = p, *start = first;
    }
    return best;
}

static void resolve(State *s, uint32_t address, uint32_t size, int saves) {
    const Frame *f = &s->frames[s->depth - 1];
    while (f > s->frames && address >= f->top) f--;
    for (uint32_t end = address + size; address != end;) {
        const Function *function = &s->functions[f->function];
        uint32_t number = saves ? function->saved : function->rest, start = address, stop = end;
        /* An unnamed frame stays whole, since an array of variable length may grow in it. */
        if (address < f->lent && (saves || function->described)) number = function->extra;
        int is_sure = 0;
        const Place *place = saves ? NULL : best_place(s, f, address, &start, &is_sure);
        const Carving *carving = NULL;
        if (!saves && (!place || place->penalty >= WEAK))
            for (uint32_t n = s->carvings.count; n-- && !carving;) {
                const Carving *each = &ITEM(carvings, Carving, n);
                if (each->low <= address && address < each->high) carving = each;
            }
        if (carving) number = carving->variable, start = carving->low;
        else if (place) number = place->variable;
        if (place && !carving && start + place->size < end) stop = start + place->size;
        if (!place && !carving && !saves && address % 4 + (end - address) > 4) stop = address + 1;
        Variable *v = &s->variables[number = instance(s, number, f->level)];
        if (carving && v->size && carving->high - start > v->size) v->size = carving->high - start;
        v->address = start;
        is_sure = is_sure && !carving && (place || !s->carvings.count);
        for (; address != stop; address++) {
            Cell *c = cell(s, address);
            if (c->owner != number) c->flags &= SECRET;
            c->owner = (uint16_t)number;
            c->flags = (uint8_t)((c->flags & ~SETTLED) | HELD | (is_sure ? SETTLED : 0));
            if (v->size || address >= f->top) continue;
            v->touched = grown(v->touched, &v->touched_room, f->top - address, 1);
            v->touched[f->top - address - 1] = 1;
        }
    }
}

/* Give the free bytes of a range outside the stack to a variable that begins at `start`. If they
   are WRITTEN, that was before the call. */
void hold(State *s, uint32_t variable, uint32_t start, uint32_t address, uint32_t size, uint32_t flags) {
    s->variables[variable].address = start;
    for (; size; size--) {
        Cell *c = cell(s, address++);
        if (c->flags & HELD) continue;
        *c = (Cell){0, 0, 0, (uint16_t)variable, (uint8_t)(c->flags | flags | HELD | SETTLED), c->value};
    }
}

static void find_owner(State *s, uint32_t address, uint32_t size, int saves) {
    if (s->stack_low <= address && address < s->frames[0].top) resolve(s, address, size, saves);
    else ask(s, CLAIM, address, NULL);
}
