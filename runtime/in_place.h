/* Loading a module without copying it, and with the results of an earlier load. */
#pragma once

#include "base/backing.h"
#include "base/buffer.h"
#include "runtime/vm.h"

struct source_in_place {
    struct bytes binary;        /* It is charged to `memory` as a copy would be. */
    struct backing *backing;    /* Of the binary. The module keeps a reference. */
    struct bytes summary;       /* Empty, or a `new_summary` of this binary. See runtime/wasm/summary.h. */
    struct buffer *new_summary; /* May be NULL. */
};

/* Otherwise as vm_load. */
struct module *vm_load_in_place(struct thread *thread, const struct source_in_place *source, struct fault *fault);

/* Appends the indices of the first `most` functions that have been compiled, in that order, as uint32_t. */
void module_list_compiled(const struct module *module, size_t most, struct buffer *indices);
/* Before the module's first instance. If there is a second processor, another thread compiles the functions of such a
 * list, which may be any bytes, while calls go on. */
void module_warm_up(struct module *module, struct bytes indices);

/* The memory image that the module's active data segments make, when each is copied in turn. */
struct image_layout {
    size_t from, size;         /* In memory 0. The size is 0 if the module can have no image. */
    const uint64_t *positions; /* In that memory, for each data segment. */
};

struct image_layout module_image_layout(const struct module *module);

/* An image that lies ready in a file, which nothing changes. */
struct image_in_file {
    struct backing *backing; /* Of the descriptor and the bytes. */
    int descriptor;
    size_t offset; /* A multiple of the size of a page. */
    const uint8_t *bytes;
};

/* For later instances, in place of any image that it has. Without the memory for it, this does nothing. */
void module_use_image(struct module *module, struct image_in_file file);
