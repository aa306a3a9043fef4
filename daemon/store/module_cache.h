/* Files that hold large modules ready for workers to map (see proto/module_file.h). They have no names, so nothing else
 * changes them, and none outlasts the daemon. The least recently used make way for new ones. */
#pragma once

#include "base/fault.h"
#include "base/list.h"
#include "daemon/io/work_queue.h"
#include "proto/module_file.h"

#include <limits.h>

/* A smaller module is read and validated in a millisecond or two. */
#define SMALLEST_CACHED_MODULE (512 * KIB)

struct module_cache {
    char folder[PATH_MAX]; /* Empty if there is no cache. It does not change once the loop runs. */
    bool is_closed;
    struct work_queue queue;
    struct link files; /* Least recently used first. */
    size_t count;
    uint64_t size;
};

/* Zeroed, it is absent. */
struct cached_file {
    struct module_cache *cache;
    struct link link;
    int descriptor; /* Read-only. */
    struct module_file_sizes sizes;
};

void module_cache_init(struct module_cache *cache, uv_loop_t *loop);
/* Without a `state_dir`, the files go where temporary ones do. */
void module_cache_enable(struct module_cache *cache, const char *state_dir);
/* While the loop still runs. Drops all files, and takes no more. */
void module_cache_close(struct module_cache *cache);

/* Drops files until there is room for one of this size, unless there can be none. */
bool module_cache_make_room(struct module_cache *cache, uint64_t size);
/* Off the loop. `contents` is the source and the module's files, and `preparation` has passed preparation_parse.
 * Returns a descriptor, or -1. */
int module_cache_write(const struct module_cache *cache, struct module_file_sizes sizes, const uint8_t *contents,
                       struct bytes preparation, struct fault *fault);
/* Takes over such a descriptor. */
void module_cache_add(struct module_cache *cache, struct cached_file *file, int descriptor,
                      struct module_file_sizes sizes);

/* Off the loop. Copies bytes to a file that is the caller's own, and returns a read-only mapping of it, or NULL. */
uint8_t *module_cache_spill(const struct module_cache *cache, struct bytes bytes);

/* Counts as a use. Returns a descriptor for the caller to close, or -1. */
int cached_file_share(struct cached_file *file, struct fault *fault);
/* It may be absent. Workers keep what they have mapped. */
void cached_file_drop(struct cached_file *file);

static inline bool cached_file_exists(const struct cached_file *file)
{
    return file->cache;
}
