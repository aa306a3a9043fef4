/* Memory images: the initial contents of a linear memory, which its instances map copy-on-write. Those that are made
 * here lie in one sparse file in memory, because a sandboxed process can make no more files. Everything here is safe
 * from any thread. */
#pragma once

#include "base/backing.h"
#include "base/budget.h"
#include "base/fault.h"

/* Outside [from, from + size), the memory starts as zeros. Both are multiples of a page. */
struct memory_image {
    size_t from, size;
    uint8_t *bytes; /* Its maker fills these in before it is first mapped. */

    _Atomic uint32_t references;
    int descriptor;
    size_t offset;
    struct backing *backing; /* Of another file, if it lies in one. Then it is charged to no budget. */
    struct budget *budget;
    struct memory_image *next; /* In the file in memory. */
};

MUST_CHECK bool image_file_open(struct fault *fault);
/* No image is left. */
void image_file_close(void);
int image_file_descriptor(void);

/* Zeroed, with one reference. NULL if the budget or the file has no room. */
struct memory_image *memory_image_new(struct budget *budget, size_t from, size_t size);
/* For one that has a backing. Returns a copy with one reference, or NULL. */
struct memory_image *memory_image_adopt(struct memory_image model);
void memory_image_retain(struct memory_image *image);
/* Takes no lock under which anything is charged. */
void memory_image_release(struct memory_image *image);

/* Puts the image into the memory that starts at `memory`, with no access. */
MUST_CHECK bool memory_image_map(const struct memory_image *image, uint8_t *memory);
/* Gives the memory's bytes in [at, at + size) their initial values. The range is within the image or outside it. */
void memory_image_restore(const struct memory_image *image, uint8_t *memory, size_t at, size_t size);
