/* Shared libraries that are loaded on first use. Linking OpenSSL, SQLite, Capstone and the like would add milliseconds
 * to each `vmctl run`, and their pages to each worker, and neither uses them.
 *
 *     #define FUNCTIONS(X) X(sqlite3_step) X(sqlite3_reset)
 *     LIBRARY(sqlite, "libsqlite3.so.0", FUNCTIONS);
 *
 * declares `sqlite.sqlite3_step` and so on, with their true types, to be called once `sqlite_load(fault)` succeeds. */
#pragma once

#include "base/fault.h"

/* Fills `pointers` with the functions in `names`, which ends in NULL, unless they are there. Safe from any thread. */
MUST_CHECK bool library_load(const char *file, const char *const *names, void *pointers, struct fault *fault);

#define LIBRARY_POINTER(function) __typeof__(function) *function;
#define LIBRARY_NAME(function) #function,

#define LIBRARY(name, file, FUNCTIONS)                                     \
    static struct name##_functions {                                       \
        FUNCTIONS(LIBRARY_POINTER)                                         \
    } name;                                                                \
    static bool name##_load(struct fault *fault)                           \
    {                                                                      \
        static const char *const names[] = {FUNCTIONS(LIBRARY_NAME) NULL}; \
        return library_load(file, names, &name, fault);                    \
    }                                                                      \
    struct name##_functions
