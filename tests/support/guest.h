/* A VM with one call open, for tests that run modules written as text. Unless it returns a bool, each function here
 * fails the test if it fails. Open it within the test, since cmocka takes over SIGSEGV as each test starts. */
#pragma once

#include "runtime/exec/thread.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

struct guest {
    struct vm *vm;
    struct thread *thread;
    struct counters counters;
    struct module *module; /* The last one loaded. */
    struct instance *instance;
    struct fault fault;
    struct value results[8];
};

/* `settings` is a list such as "memory=8MiB gc.stress=true", and may be empty. */
struct guest *guest_open(const char *settings);
/* Checks that all memory went back to the budget. */
void guest_close(struct guest *guest);

bool guest_try_load(struct guest *guest, const char *text);
void guest_load(struct guest *guest, const char *text);
bool guest_try_instantiate(struct guest *guest);
/* Opens, loads and instantiates. */
struct guest *guest_start(const char *settings, const char *text);

bool guest_try_call(struct guest *guest, const char *name, const struct value *arguments, size_t count);
/* For a function that takes no argument or one i32. Returns its first result as an i32. */
int32_t guest_call(struct guest *guest, const char *name, int32_t argument);
void guest_collect(struct guest *guest);

#define assert_fault(guest, succeeded, expected_kind, part) \
    guest_check_fault(guest, succeeded, expected_kind, part, __FILE__, __LINE__)
void guest_check_fault(const struct guest *guest, bool succeeded, enum fault_kind kind, const char *part,
                       const char *file, int line);

static inline struct value value_i32(int32_t number)
{
    return (struct value){.kind = VALUE_I32, .i32 = number};
}
