/* One VM for all of a fuzzer's inputs, whose guests may do anything and never end. */
#pragma once

#include "runtime/component/component.h"
#include "runtime/snapshot.h"
#include "tests/fuzz/fuzzer.h"

struct vm *engine_open(const char *const *assignments, size_t count);

/* Between these two, a call that has taken a few milliseconds of CPU time is interrupted with FAULT_DEADLINE. */
void engine_watch(struct thread *thread);
void engine_unwatch(void);

struct thread *engine_begin(void);

/* How many functions a module or a component exports. */
uint32_t engine_count_exports(const struct module *module);
/* Calls one of them, in a watched call of its own, with small arguments that `random` chooses. One that takes or gives
 * handles is left out. */
bool engine_call(struct instance *instance, uint32_t export, uint64_t random, struct fault *fault);
/* Brings `state` up to date, in a call of its own. */
bool engine_save(struct instance *instance, struct buffer *state, struct fault *fault);
