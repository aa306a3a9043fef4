/* A function that the host provides, as the loader and the compilers see it. They know nothing of where such functions
 * come from or how they are called: a resolver finds them, and each generates its own entry. */
#pragma once

#include "base/common.h"

#include <pthread.h>

struct function;
struct masm;
struct stubs;

/* A closure: code, and the data that goes with it. */
struct host_function {
    const char *module, *name;
    /* A letter for each parameter, a colon, and a letter for each result, as in "iIr:F". The letters stand for i32 (i),
     * i64 (I), f32 (f), f64 (F), v128 (v) and any reference (r). */
    const char *signature;
    /* Emits the stub that guests call. Like any entry, it finds the import in REG_TMP0. */
    void (*generate_entry)(struct masm *masm, const struct function *import, const struct stubs *stubs);

    /* The rest is for that stub. See runtime/native/host.h. */
    void (*address)(void);
    uint32_t flags;
    const void *closure;
    pthread_mutex_t *plugin_lock; /* Set in all of a plug-in's functions, and in no others. */
};

/* It and its functions outlive the modules that are linked by it. */
struct host_resolver {
    /* The function that is imported under these names, or NULL. */
    const struct host_function *(*find)(const struct host_resolver *resolver, struct bytes module, struct bytes name);
};
