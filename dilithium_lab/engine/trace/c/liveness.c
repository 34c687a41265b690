/* A byte is alive from a write to its last read. No read is known to be the last, so each one
   extends the life backwards to the access before it: on the timelines, which give exact peaks, and
   over the positions visited since, which give each variable's lifetime with the loops folded. */

static void begin_writing(State *s, Timeline *t) {
    if (!t->reading) return;
    t->reading = 0;
    t->slots = grown(t->slots, &t->room, ++t->now + 2, sizeof(Slot));
    s->ticks++;
}

static inline void count_alive(Timeline *t, uint32_t since, int32_t bytes, uint32_t position) {
    if (!t->reading) t->slots[t->now].position = position;
    t->reading = 1;
    t->slots[since].step += bytes;
    t->slots[t->now + 1].step -= bytes;
}

/* Merge each slot that no cell refers to into the one before it. */
static void merge_slots(Timeline *t) {
    int32_t level = 0, kept_level = 0;
    uint32_t kept = 0;
    t->renumbered[t->now] = t->renumbered[t->now + 1] = 1;
    for (uint32_t n = 0; n <= t->now + 1; n++) {
        Slot slot = t->slots[n];
        level += slot.step;
        t->slots[n] = (Slot){0, 0, 0};
        if (!n || t->renumbered[n]) {
            t->slots[kept] = (Slot){level - kept_level, slot.rise, slot.position};
            t->renumbered[n] = kept++;
            kept_level = level;
        } else if (level + slot.rise > kept_level + t->slots[kept - 1].rise) {
            t->slots[kept - 1].rise = level + slot.rise - kept_level;
            t->slots[kept - 1].position = slot.position;
        }
    }
    t->now = kept - 2;
}

static Timeline *timeline(State *s, uint32_t n) { return n ? &s->variables[n].time : &s->time; }

static void visit_cells(State *s, int renumber) {
    for (uint32_t n = 0; n < s->pages.count; n++) {
        Cell *page = s->table[ITEM(pages, uint32_t, n)];
        for (Cell *c = page; c < page + PAGE; c++) {
            Variable *v = &s->variables[c->owner];
            if (!(c->flags & WRITTEN) || !(v->traits & COUNTED)) continue;
            if (renumber) {
                c->since = s->time.renumbered[c->since];
                c->own_since = v->time.renumbered[c->own_since];
            } else {
                s->time.renumbered[c->since] = v->time.renumbered[c->own_since] = 1;
            }
        }
    }
}

static void compact(State *s) {
    for (uint32_t n = 0; n < s->variable_count; n++)
        if (!(timeline(s, n)->renumbered = calloc(timeline(s, n)->now + 2, sizeof(uint32_t)))) abort();
    visit_cells(s, 0);
    for (uint32_t n = 0; n < s->variable_count; n++) merge_slots(timeline(s, n));
    visit_cells(s, 1);
    for (uint32_t n = 0; n < s->variable_count; n++) free(timeline(s, n)->renumbered);
    s->ticks = 0;
}

/* Take the peak of a call that has ended, and start again. */
static void close_timeline(Timeline *t) {
    int32_t level = 0;
    for (uint32_t n = 0; n <= t->now; n++) {
        level += t->slots[n].step;
        if (level + t->slots[n].rise <= (int32_t)t->peak) continue;
        t->peak = (uint32_t)(level + t->slots[n].rise);
        t->peak_position = t->slots[n].position;
    }
    memset(t->slots, 0, (t->now + 2) * sizeof(Slot));
    t->now = t->reading = 0;
}

static inline void mark(Variable *v, uint32_t position) {
    if (position / 64 >= v->alive_words)
        v->alive = grown(v->alive, &v->alive_words, position / 64 + 1, sizeof(uint64_t));
    v->alive[position / 64] |= BIT(position % 64);
}

/* Mark every position visited since `epoch`, but for the epochs that are marked already. */
static inline void mark_since(State *s, Variable *v, uint32_t epoch) {
    if (epoch < v->marked_from || epoch > v->marked_to + 1) v->marked_from = epoch;
    else if (v->marked_to == s->epoch) return;
    else epoch = v->marked_to + 1;
    const Position *all = s->positions.items;
    for (uint32_t p = s->newest; p && all[p].epoch >= epoch; p = all[p].older) mark(v, p);
    v->marked_to = s->epoch;
}

static void arrive(State *s, uint32_t position) {
    Position *all = s->positions.items, *p = &all[position];
    s->position = s->frames[s->depth - 1].position = position;
    if (position == s->newest) return;
    if (p->epoch) {
        all[p->newer].older = p->older;
        all[p->older].newer = p->newer;
    }
    p->older = s->newest;
    all[s->newest].newer = position;
    s->newest = position;
    p->epoch = ++s->epoch;
}

static uint32_t position_at(State *s, uint32_t context, uint32_t address) {
    uint32_t *known = entry(s, &s->position_map, context, address);
    if (!*known) {
        *known = append(&s->positions, sizeof(Position));
        ITEM(positions, Position, *known) = (Position){address, context, 0, 0, 0, 0};
    }
    return *known;
}

/* Go on to `address`, within the running function. */
static void move(State *s, uint32_t address) {
    const Frame *f = &s->frames[s->depth - 1];
    uint32_t from = f->position, edge = ITEM(positions, Position, from).last_edge;
    if (!edge || ITEM(edges, Edge, edge).address != address) {
        uint32_t to = position_at(s, f->context, address), *known = entry(s, &s->edge_map, from, to);
        if (!*known) {
            *known = append(&s->edges, sizeof(Edge));
            ITEM(edges, Edge, *known) = (Edge){from, to, address, 0};
        }
        edge = ITEM(positions, Position, from).last_edge = *known;
    }
    ITEM(edges, Edge, edge).count++;
    arrive(s, ITEM(edges, Edge, edge).to);
}
