/* A step is the change of offset, line and column. Each is written seven bits to a byte, with its sign lowest. */
#include "runtime/wasm/positions.h"

enum { LONGEST_STEP = 3 * 5 };

struct wasm_position_link {
    struct wasm_position_link *next;
    struct wasm_position_run run;
};

static uint8_t *write_change(uint8_t *at, uint32_t from, uint32_t to)
{
    uint32_t bits = to >= from ? (to - from) << 1 : (from - to) << 1 | 1;
    for (; bits >= 0x80; bits >>= 7)
        *at++ = (uint8_t)bits | 0x80;
    *at++ = (uint8_t)bits;
    return at;
}

static const uint8_t *apply_change(const uint8_t *at, uint32_t *value)
{
    uint32_t bits = *at & 0x7f;
    for (unsigned shift = 7; *at++ & 0x80; shift += 7)
        bits |= (uint32_t)(*at & 0x7f) << shift;
    *value += bits & 1 ? -(bits >> 1) : bits >> 1;
    return at;
}

static void join(struct wasm_position_list *list, struct wasm_position_list more)
{
    *(list->tail ? &list->tail->next : &list->head) = more.head;
    list->tail = more.tail;
    list->run_count += more.run_count;
    list->last = more.last;
}

void wasm_positions_add(struct wasm_position_list *list, struct arena *arena, struct wasm_position position)
{
    if (!list->tail || sizeof list->tail->run.steps - list->tail->run.size < LONGEST_STEP) {
        struct wasm_position_link *link = ARENA_NEW(arena, struct wasm_position_link);
        link->run.first = position;
        join(list, (struct wasm_position_list){link, link, 1, position});
        return;
    }
    struct wasm_position_run *run = &list->tail->run;
    uint8_t *at = write_change(run->steps + run->size, list->last.offset, position.offset);
    at = write_change(at, list->last.line, position.line);
    at = write_change(at, list->last.column, position.column);
    run->size = (uint8_t)(at - run->steps);
    list->last = position;
}

struct wasm_position_run *wasm_positions_copy(const struct wasm_position_list *list, struct arena *arena)
{
    struct wasm_position_run *runs = ARENA_ARRAY(arena, struct wasm_position_run, list->run_count), *next = runs;
    for (const struct wasm_position_link *link = list->head; link; link = link->next)
        *next++ = link->run;
    return runs;
}

void wasm_positions_move(struct wasm_position_list *list, struct wasm_position_list *other, uint32_t shift)
{
    if (!other->head)
        return;
    for (struct wasm_position_link *link = other->head; link; link = link->next)
        link->run.first.offset += shift;
    other->last.offset += shift;
    join(list, *other);
    *other = (struct wasm_position_list){0};
}

struct wasm_position wasm_positions_first(const struct wasm_position_list *list)
{
    return list->head->run.first;
}

static struct wasm_position find_in_run(const struct wasm_position_run *run, uint32_t offset)
{
    struct wasm_position found = run->first, next = found;
    for (const uint8_t *at = run->steps; at < run->steps + run->size; found = next) {
        at = apply_change(at, &next.offset);
        at = apply_change(at, &next.line);
        at = apply_change(at, &next.column);
        if (next.offset > offset)
            break;
    }
    return found;
}

struct wasm_position wasm_positions_find(const struct wasm_position_run *runs, uint32_t run_count, uint32_t offset)
{
    uint32_t low = 0, high = run_count;
    while (high - low > 1) {
        uint32_t middle = low + (high - low) / 2;
        if (runs[middle].first.offset <= offset)
            low = middle;
        else
            high = middle;
    }
    return find_in_run(&runs[low], offset);
}
