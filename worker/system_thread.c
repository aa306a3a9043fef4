#include "worker/system_thread.h"

#include <pthread.h>

/* Calls have stacks of their own. This one serves loading and inspecting. */
#define STACK_SIZE (512 * KIB)

bool system_thread_start(void *(*main)(void *context), void *context)
{
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, STACK_SIZE);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    pthread_t thread;
    int error = pthread_create(&thread, &attributes, main, context);
    pthread_attr_destroy(&attributes);
    return !error;
}
