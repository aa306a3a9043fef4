/* What the requests that look inside the VM have in common. */
#pragma once

#include "base/vector.h"
#include "proto/message.h"
#include "proto/tenure/v1/vm.pb-c.h"
#include "worker/programs.h"

struct inspection {
    struct job job;
    struct program *program; /* If the request names a module. */
    struct arena arena;      /* Holds the response. */
};

#define INSPECTION_JOB(name, type, run_function)                                                               \
    {                                                                                                          \
        .request = &tenure__v1__##name##_request__descriptor, .size = sizeof(type), .admit = inspection_admit, \
        .run = run_function, .release = inspection_release                                                     \
    }

bool inspection_admit(struct job *job, struct bytes body, struct fault *fault);
void inspection_release(struct job *job);

/* Answers with what `build` makes. That runs under arena_run, once the program is known to be loaded. */
MUST_CHECK bool inspection_respond(struct job *job, const ProtobufCMessage *(*build)(struct inspection *inspection),
                                   struct fault *fault);

/* Under arena_run. */

/* Fails if the job has been told to stop. Work that a module can make long calls it at each step. */
void inspection_poll(struct inspection *inspection);

/* An array of `count` new messages, as a repeated field holds it. */
void *inspection_new_messages(struct arena *arena, const ProtobufCMessageDescriptor *type, size_t count);
