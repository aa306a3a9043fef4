/* Shared libraries that are loaded on first use. */
#include "base/library.h"

#include <dlfcn.h>
#include <pthread.h>

static bool resolve(const char *file, const char *const *names, void **pointers, struct fault *fault)
{
    void *library = dlopen(file, RTLD_NOW);
    for (size_t i = 0; library && names[i]; i++) {
        pointers[i] = dlsym(library, names[i]);
        if (!pointers[i])
            library = NULL;
    }
    if (library)
        return true;
    pointers[0] = NULL;
    return fault_set(fault, FAULT_PRECONDITION, "cannot load %s: %s", file, dlerror());
}

bool library_load(const char *file, const char *const *names, void *pointers, struct fault *fault)
{
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&lock);
    bool loaded = *(void **)pointers || resolve(file, names, pointers, fault);
    pthread_mutex_unlock(&lock);
    return loaded;
}
