/* Which place in a text each part of a module was assembled from. Every instruction has a position, so they are kept
 * in runs: one position in full, and then the steps to the next ones, of about three bytes each. */
#pragma once

#include "base/arena.h"

/* The bytes from `offset` on come from this line and column. */
struct wasm_position {
    uint32_t offset, line, column;
};

struct wasm_position_run {
    struct wasm_position first;
    uint8_t size; /* Of the steps. */
    uint8_t steps[107];
};

/* Positions being written, in order of offset. A zeroed list is empty. */
struct wasm_position_list {
    struct wasm_position_link *head, *tail;
    uint32_t run_count;
    struct wasm_position last;
};

/* These two run under arena_run. */
void wasm_positions_add(struct wasm_position_list *list, struct arena *arena, struct wasm_position position);
/* An array of the list's `run_count` runs. */
struct wasm_position_run *wasm_positions_copy(const struct wasm_position_list *list, struct arena *arena);

/* Moves all of `other` to the end of `list`, with `shift` added to its offsets. */
void wasm_positions_move(struct wasm_position_list *list, struct wasm_position_list *other, uint32_t shift);
/* The list is not empty. */
struct wasm_position wasm_positions_first(const struct wasm_position_list *list);

/* The last position at or before `offset`. There is at least one run. */
struct wasm_position wasm_positions_find(const struct wasm_position_run *runs, uint32_t run_count, uint32_t offset);
