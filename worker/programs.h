/* The modules that the daemon has sent, by its ids for them.
 *
 * They are a cache. One that no request or instance uses is evicted, least recently used first, when modules hold half
 * of `memory` or when memory is short. One that the daemon has cached also goes when the worker is idle. Its record
 * stays, and the next request for it has the daemon send it again. */
#pragma once

#include "config/name.h"
#include "worker/job.h"

enum { DIGEST_TEXT_SIZE = 65 };

struct module_label {
    char name[NAME_LONGEST + 1];
    char digest[DIGEST_TEXT_SIZE];
};

struct program {
    uint64_t id;
    struct module_label label;
    _Atomic uint32_t references;
    bool is_durable;      /* See durable_programs.h. Then it has no id. */
    struct program *next; /* In its bucket. */
    struct gate loading;
    struct link in_loaded; /* While it is in the table and has a module. */
    bool is_evicted;
    _Atomic bool owes_warm_up; /* The daemon would like to know what its first call compiles. */
    bool is_cached;            /* By the daemon, in a file. */

    /* These do not change once `loading` has opened, for as long as a reference is held. */
    struct module *module; /* NULL if it could not be loaded. */
    struct bytes source;   /* Valid with the module, if that was loaded in place. */
    struct folders *files; /* NULL if it has none. */
    struct fault *failure; /* Then why, if there was memory to say so. */
    bool has_initializer;
    uint32_t initializer; /* The function `_initialize`. */
};

/* With the worker's lock. Gives a reference to the program that a request's `subject` names, and makes the job wait
 * until it is loaded. */
struct program *programs_require(struct job *job, struct fault *fault);

/* Likewise. Finds what that program is, without loading it. */
MUST_CHECK bool programs_find_label(struct job *job, struct module_label *label, struct fault *fault);
/* Likewise, for a program that is loaded. */
void programs_mark_used(struct worker *worker, struct program *program);

struct program_source {
    struct bytes module;
    struct received_source *received; /* That holds it. NULL for a durable program, which makes a copy. */
    struct buffer *preparation;       /* Where to put one, or NULL. */
    struct bytes first_files;         /* The rest of them come through `files_pipe`. */
    uint64_t files_size;
    struct pipe *files_pipe;
};

/* Without it. */

/* With one reference and no module yet. NULL for lack of memory. */
struct program *program_new(uint64_t id);
/* From a job itself, outside the VM. */
MUST_CHECK bool program_load(struct job *job, struct program *program, struct program_source source,
                             struct fault *fault);
void programs_drop(struct worker *worker, uint64_t id);
/* After a call of the program has succeeded. */
void program_note_call(struct worker *worker, struct program *program);
/* For WORKER_CACHED, straight after channel_next. */
void programs_note_cached(struct worker *worker, uint64_t id, struct bytes body);
/* Evicts unused modules until they come to `size` bytes, and says if there was any. Not from a managed thread. */
bool programs_evict(struct worker *worker, size_t size);
/* Likewise, all that are unused and cached. */
void programs_evict_cached(struct worker *worker);
/* Whether loading succeeded. */
MUST_CHECK bool program_check(const struct program *program, struct fault *fault);
struct program *program_retain(struct program *program);
/* `program` may be NULL. */
void program_release(struct program *program);
