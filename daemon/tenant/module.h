/* What the daemon knows of a module, whose bytes it never parses. */
#pragma once

#include "base/buffer.h"
#include "base/index.h"
#include "config/name.h"
#include "daemon/base/digest.h"
#include "daemon/store/module_cache.h"
#include "daemon/store/versions.h"

/* A module's source and then its file archive, which the declared modules of many tenants may share. Both structs are
 * reference-counted. */
struct module_bytes {
    unsigned references;
    struct buffer bytes;
    bool is_spilled; /* Then the buffer is a read-only mapping of a file. */
};

/* Of the calls that have ended since the module was uploaded or declared. */
struct module_totals {
    uint64_t calls, failures, cpu_ns;
};

struct module_entry {
    char name[NAME_LONGEST + 1];
    char digest[DIGEST_SIZE];
    unsigned references;
    uint64_t size, files_size; /* The first includes the second. */
    int64_t created_unix_ms;
    struct module_bytes *source; /* NULL if the store has it. */
    bool is_declared;
    struct module_totals totals;

    /* For daemon/supervisor/. */
    uint64_t id;        /* What workers know it by. */
    uint64_t loaded_in; /* The ticket of the worker that holds it. */
    struct cached_file cached;
    struct buffer warm_up;         /* As a worker sent it. */
    uint64_t deaths_before_cached; /* Of the tenant's workers. */
    bool is_loading, is_being_cached, is_retired;
};

struct module_bytes *module_bytes_new(struct fault *fault);
/* Moves the bytes out of the buffer and out of its budget. NULL for lack of memory. */
struct module_bytes *module_bytes_take(struct buffer *buffer);
struct module_bytes *module_bytes_retain(struct module_bytes *source);
/* Moves a large source to a file, if it can. Blocks, and nothing else may be using the source. */
void module_bytes_spill(struct module_bytes *source, const struct module_cache *cache);
/* Blocks until a spilled source is in memory, so that the loop can copy it without waiting for the disk. */
MUST_CHECK bool module_bytes_wake(const struct module_bytes *source, struct fault *fault);
/* After a use: leaves the pages of a spilled source to the system's cache. Takes NULL. */
void module_bytes_rest(const struct module_bytes *source);
/* Both release functions take NULL. */
void module_bytes_release(struct module_bytes *source);

struct module_entry *module_entry_new(const char *name, struct fault *fault);
struct module_entry *module_entry_retain(struct module_entry *module);
void module_entry_release(struct module_entry *module);
/* The record points into the module. */
struct module_record module_entry_record(const struct module_entry *module, const char *tenant);
/* As versions_read, but takes the bytes from `module` if that has them. It is NULL, or is that version. */
MUST_CHECK bool module_read_version(const struct module_entry *module, struct database *database,
                                    struct module_record *version, struct buffer *source, struct fault *fault);
/* Releases each module, and empties the index. */
void module_index_free(struct index *modules);
