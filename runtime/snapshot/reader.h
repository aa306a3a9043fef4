/* What the files that restore an instance share. The state may be hostile, so nothing is stored before it has been
 * checked against its type. A function that returns false has filled in the fault. */
#pragma once

#include "runtime/snapshot/format.h"

struct reader {
    struct thread *thread;
    struct instance *instance;
    const struct module *module;
    struct fault *fault;

    /* An array of all objects, by id. Until the end, the stamp of a table's or a segment's elements names their owner.
     */
    gc_handle objects;
    uint32_t object_count;
    uint32_t filled_count;   /* Those that have had their contents. */
    uint64_t heap_size;      /* Of the objects that this record declares. */
    uint64_t unclaimed_size; /* Of its entries, less a byte for each element that it has declared. */
    struct cursor input;
};

bool restore_fail(struct reader *reader, const char *format, ...) PRINTF_LIKE(2, 3);
/* Fails if a read of `input` has. */
MUST_CHECK bool restore_check_input(struct reader *reader);
/* A safepoint. */
MUST_CHECK bool restore_poll(struct reader *reader);

/* These are no safepoints. */
MUST_CHECK bool restore_name(struct reader *reader, unsigned space, uint32_t *index);
/* `address` is outside the heap. */
MUST_CHECK bool restore_value(struct reader *reader, wasm_type type, void *address);
/* A reference to the array behind that table or segment, or null. */
MUST_CHECK bool restore_elements(struct reader *reader, enum object_kind kind, uint32_t owner, gc_ref *array);

/* These may collect. */
MUST_CHECK bool restore_declaration(struct reader *reader);
MUST_CHECK bool restore_contents(struct reader *reader);
/* What follows ENTRY_FIELD, ENTRY_ELEMENTS, ENTRY_WEAK_CLEARED or ENTRY_HASH. */
MUST_CHECK bool restore_object_change(struct reader *reader, enum entry_kind kind);
/* Gives every object its id, and watches it. */
MUST_CHECK bool restore_stamps(struct reader *reader);
