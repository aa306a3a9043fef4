/* The requests that a worker holds, by slot. A zeroed table is empty. */
#pragma once

#include "base/fault.h"

struct request;

struct slots {
    struct slot {
        struct request *request;
        uint32_t next_free;
    } * items;
    uint32_t capacity, first_free, used;
};

MUST_CHECK bool slots_take(struct slots *slots, struct request *request, uint32_t *slot, struct fault *fault);
void slots_give_back(struct slots *slots, uint32_t slot);
/* Takes any number. */
struct request *slots_find(const struct slots *slots, size_t slot);
void slots_free(struct slots *slots);
