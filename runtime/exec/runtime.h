/* The inside of a VM. */
#pragma once

#include "runtime/exec/chain.h"
#include "runtime/exec/reservation.h"
#include "runtime/exec/thread.h"

enum { HOST_NUMBER_OFFSET = 8 };

struct thread_pool {
    pthread_mutex_t lock;
    struct thread *idle;
    unsigned idle_count;
    _Atomic size_t count; /* In use or idle. */
    /* Has no stack. Whoever holds its lock uses it to collect outside a call. */
    struct thread *housekeeper;
    pthread_mutex_t housekeeper_lock;
};

struct vm {
    struct budget budget;
    /* Parts of `budget`, by enum memory_use. What is charged to none of them counts as the heap's. */
    struct budget accounts[MEMORY_USE_COUNT];
    struct counters *counters; /* Never NULL. */
    struct heap *heap;
    struct jit *jit;
    struct vm_listener listener;
    _Atomic size_t stack_size;
    _Atomic unsigned max_idle_threads;

    /* Guards the lists, and is never held across a safepoint. Only managed threads change `instances`. */
    pthread_mutex_t lock;
    struct instance *instances;
    struct module *modules; /* Those not yet released. */

    struct thread_pool threads;
    struct reservation_pool reservations;
    struct static_arena statics;
    struct retirement retirement;
    const struct shape *bytes_shape; /* For bytes passed to a module that has no type for them. */
    const struct shape *host_shape;  /* Of vm_new_host_value's objects. */
    const struct shape *table_shape; /* Of the arrays behind tables and element segments. */
    _Atomic uint32_t last_tag_id;

    struct counters own_counters;
};

/* These collect before they give up, if the budget refuses. They leave no fault pending. */
MUST_CHECK bool vm_charge_to(struct thread *thread, enum memory_use use, size_t size);
void *vm_alloc(struct thread *thread, size_t size);
/* Unlike those, this stops no other call for it. */
MUST_CHECK bool vm_charge_if_spare(struct thread *thread, enum memory_use use, size_t size);

static inline void vm_release(struct vm *vm, enum memory_use use, size_t size)
{
    budget_release(&vm->accounts[use], size);
}

/* Tells the listener. From any thread. */
void vm_warn(struct vm *vm, const char *format, ...) PRINTF_LIKE(2, 3);

/* These free what is left when the VM closes, whatever its count of references. */
void instance_destroy(struct instance *instance);
void module_destroy(struct module *module);

MUST_CHECK bool thread_pool_open(struct vm *vm);
void thread_pool_trim(struct vm *vm);
void thread_pool_close(struct vm *vm);
/* Bracket the use of the housekeeper, which is managed in between. */
struct thread *housekeeping_begin(struct vm *vm);
void housekeeping_end(struct vm *vm);
