/* What the requests that run guest code have in common. */
#pragma once

#include "base/arena.h"
#include "proto/tenure/v1/vm.pb-c.h"
#include "worker/environment.h"
#include "worker/files.h"
#include "worker/instances.h"
#include "worker/stdio.h"

struct call {
    struct job job;
    struct stdio stdio;
    struct environment *environment;
    struct program *program;
    struct named_instance *named;    /* NULL for a fresh instance. */
    struct transaction *transaction; /* With `named`. */
    struct wasi *kept_state;         /* If the call has brought files: a reference, to see what became of them. */
    bool has_run;                    /* A function of `named` has begun. */
    bool stops_instance;             /* It has left the state of `named` half changed. */

    Tenure__V1__Usage usage;
    Tenure__V1__Fault details;
    struct arena arena; /* For the details. */
};

/* With the worker's lock, at admission. */
void call_open(struct call *call, struct bytes input);
void call_release(struct job *job);

/* Runs `work` on a thread of the VM and takes its usage. If it fails, the details are the job's answer. */
MUST_CHECK bool call_run(struct call *call, bool (*work)(struct call *call, struct thread *thread, struct fault *fault),
                         struct fault *fault);

/* For an instance of the call's program. */
struct wasi *call_new_host_state(struct call *call, struct thread *thread, struct invocation invocation,
                                 struct fault *fault);
/* Runs the start section, and `_initialize` if `initializes`. */
struct instance *call_instantiate(struct call *call, struct thread *thread, struct invocation invocation,
                                  bool initializes, struct fault *fault);

/* Whether guest code that has returned `succeeded` really did: one that was told to stop has failed in any case. */
MUST_CHECK bool call_check_outcome(const struct thread *thread, bool succeeded, struct fault *fault);
/* Why a named instance refuses calls after this one. `failure` is NULL for an exit with code 0. */
void call_describe_stop(const struct call *call, const char *function, const struct fault *failure,
                        char reason[2 * STOP_TEXT_SIZE]);
