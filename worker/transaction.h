/* A call's turn at a named instance. For a durable one it is a transaction:
 *
 *     admit -> look up -> find the program, or prepare a new instance
 *           -> in the VM: wake or instantiate, run the guest, save
 *           -> commit or abort -> settle
 *
 * To roll back is to drop the instance from memory, so the next call restores it from the store. A volatile instance
 * goes through the same steps, most of which then do nothing. Unless a comment says otherwise, these are for the call
 * itself, outside the VM and without the worker's lock. */
#pragma once

#include "runtime/snapshot.h"
#include "worker/call.h"

struct transaction {
    struct module_label wanted; /* What the request's `subject` names, if it may make the instance. */
    bool is_volatile;           /* Whether that would be volatile. */

    uint64_t arrival; /* For epoch.h. */
    bool has_looked;
    bool is_new;
    bool prefers_image;
    uint64_t stored_count;
    struct buffer state; /* Read from the store, and not yet restored. */
    struct buffer record;
    enum saved_record saved;
    struct held_answer *held;
};

/* With the lock. Sets call->named and call->transaction. */
MUST_CHECK bool transaction_admit(struct call *call, const char *name, struct fault *fault);
/* With the lock, before that, for a request that may make an instance of the module that its `subject` names. */
MUST_CHECK bool transaction_admit_module(struct call *call, bool is_volatile, struct fault *fault);

/* Brings what call->named says of the instance up to date. `with_state` is for a call that will wake it. */
MUST_CHECK bool transaction_look_up(struct call *call, bool with_state, struct fault *fault);
/* For an instance that exists. Sets call->program. */
MUST_CHECK bool transaction_find_program(struct call *call, struct fault *fault);
/* The same for one that is to be made: fails if it exists. */
MUST_CHECK bool transaction_prepare_new(struct call *call, uint64_t idle_timeout_ms, struct fault *fault);

/* In the VM. These three leave the instance in call->named. */
MUST_CHECK bool transaction_instantiate(struct call *call, struct thread *thread, struct invocation invocation,
                                        bool initializes, struct fault *fault);
MUST_CHECK bool transaction_restore(struct call *call, struct thread *thread, struct bytes state, struct fault *fault);
MUST_CHECK bool transaction_wake(struct call *call, struct thread *thread, struct fault *fault);
MUST_CHECK bool transaction_save(struct call *call, struct thread *thread, struct fault *fault);

struct commit_options {
    const char *key; /* NULL or empty if there is no reply to keep. */
    struct bytes reply;
    const char *stopped; /* If not NULL, what the instance's reason for refusing calls becomes. */
};

/* Sends what has been saved, and does not wait. If this fails, it has aborted. */
MUST_CHECK bool transaction_commit(struct call *call, struct commit_options options, struct fault *fault);
/* The same for a request that is answered with a CreateInstanceResponse. */
MUST_CHECK bool transaction_commit_instance(struct call *call, const char *stopped, struct fault *fault);
/* Leaves a durable instance as it was, and no new one. Returns false. */
bool transaction_abort(struct call *call);

/* Sleeps until the changes of earlier calls are on disk, so that an effect outside cannot tell of any that are then
 * lost. Also from a host function. Does nothing for a call of a fresh or volatile instance. */
MUST_CHECK bool transaction_await_commits(struct call *call, struct fault *fault);

/* For struct job_type. They also take a call that has no named instance. */
void transaction_settle(struct job *job, const struct fault *fault);
void transaction_release(struct job *job);
