/* What the files that implement tenure/native.h share. A tenure_ref is the address of a handle's slot. */
#pragma once

#include "runtime/exec/instance.h"
#include "runtime/exec/value.h"
#include "runtime/native/host.h"
#include "runtime/native/tenure/native.h"

/* Declares `thread`, and keeps it managed until the end of the block. It is NULL if something is pending, or if the
 * caller is a leaf function, which may not touch the heap. */
#define API_ENTER(thread, call) struct thread *thread __attribute__((cleanup(api_leave))) = api_enter(call, false)
/* The same for what must work although something is pending. */
#define API_ENTER_ALWAYS(thread, call) struct thread *thread __attribute__((cleanup(api_leave))) = api_enter(call, true)

struct thread *api_enter(tenure_call *call, bool despite_pending);
void api_leave(struct thread *const *thread);

/* Traps, naming the import whose plug-in has made a mistake. Returns false. */
bool api_fail(struct thread *thread, const char *format, ...) PRINTF_LIKE(2, 3);

static inline gc_ref api_unwrap(tenure_ref ref)
{
    return ref ? *(const gc_ref *)ref : NULL_REF;
}

/* A local handle. */
tenure_ref api_wrap(struct thread *thread, gc_ref ref);
/* The object, or null after a trap if it is not of that kind. */
gc_ref api_expect(struct thread *thread, tenure_ref ref, enum shape_kind kind);

/* A field, an element or a part of a payload. */
tenure_value api_load(struct thread *thread, wasm_type type, const void *address);
MUST_CHECK bool api_check(struct thread *thread, const struct module *module, wasm_type type, tenure_value value);
/* Into an object that has just been allocated, so with no barrier. */
void api_initialize(wasm_type type, void *address, tenure_value value);
