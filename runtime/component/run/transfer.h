/* The canonical ABI: lifting values out of a guest, and lowering them into one.
 *
 * A lifted value points into the guest's memory for its strings and its lists of numbers, so these are copied once,
 * from one memory to the other. No code of the source runs in between, and a memory's base never moves. */
#pragma once

#include "runtime/component/run/store.h"

struct transfer {
    struct store *store;
    const struct canon_options *options;
    /* For lifting. */
    struct arena *arena;
    struct subtask *lender; /* The call that any borrows are for. */
    bool is_for_host;       /* Strings become UTF-8. */
    uint64_t lifted_size;
    /* For lowering. */
    struct task *borrower;
};

/* Where a value lies: in flat values, each with its bits in 64, or else in memory whose bounds have been checked. */
struct place {
    uint64_t *flat;
    uint8_t *memory;
};

/* `flat_offset` counts the flat values before the member. */
static inline struct place place_of_member(struct place place, const struct type_member *member, uint32_t flat_offset)
{
    return place.flat ? (struct place){.flat = place.flat + flat_offset}
                      : (struct place){.memory = place.memory + member->offset};
}

/* The guest's memory at `address`, or NULL if that is misaligned or too near the end. `bounds` is the trap for the
 * latter. */
uint8_t *transfer_range(struct transfer *transfer, uint32_t address, uint64_t size, uint32_t alignment,
                        enum adapter_trap bounds);
/* Calls realloc, and checks its result. NULL if either fails. */
uint8_t *transfer_reallocate(struct transfer *transfer, uint32_t *address, uint32_t old_size, uint32_t alignment,
                             uint32_t size, enum adapter_trap bounds);
/* Bracket work on so many bytes of linear memory, which a pause need not wait for. */
void transfer_begin_bulk(const struct transfer *transfer, size_t size);
void transfer_end_bulk(const struct transfer *transfer, size_t size);
/* Counts against COMPONENT_MAX_LIFTED_SIZE. */
MUST_CHECK bool transfer_count(struct transfer *transfer, uint64_t size);

/* A function type stands for its parameters. If the type has more than `limit` flat values, then `flat` has only a
 * pointer to it. For lowering, that is `*out`, or else comes from realloc. */
MUST_CHECK bool lift_flat(struct transfer *transfer, const struct component_type *type, uint32_t limit, uint64_t *flat,
                          struct component_value *value);
MUST_CHECK bool lower_flat(struct transfer *transfer, const struct component_type *type, uint32_t limit,
                           struct component_value value, uint64_t *flat, const uint64_t *out);

/* From checked memory. */
MUST_CHECK bool lift_at(struct transfer *transfer, const struct component_type *type, uint8_t *memory,
                        struct component_value *value);
/* Consecutive items in checked memory, from or to a list. Lowering takes `count` of them from `start` on. */
MUST_CHECK bool lift_items(struct transfer *transfer, const struct component_type *type, uint8_t *memory,
                           uint32_t count, struct component_value *list);
MUST_CHECK bool lower_items(struct transfer *transfer, const struct component_type *type, struct component_value list,
                            uint32_t start, uint32_t count, uint8_t *memory);

/* A string or list, as a guest has it. */
struct range {
    uint32_t address, length;
};

MUST_CHECK bool lift_string(struct transfer *transfer, struct range range, struct component_value *value);
MUST_CHECK bool lower_string(struct transfer *transfer, struct component_value value, struct range *range);

/* Drops the host's resources and the conduits in a value that nobody will get. */
void value_discard(struct store *store, const struct component_type *type, struct component_value value);
