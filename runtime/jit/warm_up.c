#include "runtime/jit/warm_up.h"

#include "base/clock.h"
#include "runtime/in_place.h"
#include "runtime/jit/state.h"
#include "runtime/jit/tiering.h"

#include <sched.h>

void module_list_compiled(const struct module *module, size_t most, struct buffer *indices)
{
    struct jit *jit = module->code->jit;
    pthread_mutex_lock(&jit->lock);
    size_t count = 0;
    for (const struct code *code = module->code->codes; code; code = code->next)
        count++;
    size_t size = MIN(count, most) * sizeof(uint32_t);
    uint8_t *room = buffer_reserve(indices, size);
    for (const struct code *code = module->code->codes; room && code; code = code->next) {
        if (--count < most) /* The newest comes first. */
            memcpy(room + count * sizeof(uint32_t), &code->function->index, sizeof(uint32_t));
    }
    indices->size += room ? size : 0;
    pthread_mutex_unlock(&jit->lock);
}

static bool has_second_processor(void)
{
    cpu_set_t allowed;
    return sched_getaffinity(0, sizeof allowed, &allowed) != 0 || CPU_COUNT(&allowed) > 1;
}

void module_warm_up(struct module *module, struct bytes indices)
{
    uint32_t count = (uint32_t)(indices.size / sizeof(uint32_t));
    if (count == 0 || module->wasm->function_count == 0 || !has_second_processor())
        return;
    struct warm_up *warm_up = arena_alloc(&module->arena, sizeof *warm_up + indices.size);
    if (!warm_up)
        return;
    *warm_up = (struct warm_up){module, count};
    memcpy(warm_up->functions, indices.data, indices.size);
    compile_queue_add_warm_up(&module->code->jit->queue, warm_up);
}

/* The call compiles the list from its start, so this begins at its end, and they meet with little done twice. */
void warm_up_run(const struct warm_up *warm_up)
{
    struct module *module = warm_up->module;
    int64_t start = clock_thread_cpu();
    struct fault fault;
    for (uint32_t i = warm_up->count; i-- > 0 && warm_up->functions[i] < module->wasm->function_count;) {
        if (!tiering_compile(&module->functions[warm_up->functions[i]], &module->code->interrupt, &fault))
            break;
    }
    counter_add(&module->code->jit->counters->cpu_time[ACTIVITY_COMPILE], (uint64_t)(clock_thread_cpu() - start));
}
