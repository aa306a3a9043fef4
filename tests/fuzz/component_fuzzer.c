/* Components: decoded, validated and linked. One that the tests' world satisfies is also instantiated and called, and
 * whatever is saved of it must come back. */
#include "runtime/world/world.h"
#include "tests/component/world.h"
#include "tests/fuzz/engine.h"
#include "worker/typed/wit.h"

enum { MOST_CALLS = 6 };

void fuzzer_set_up(void)
{
    static const char *const settings[] = {"memory=64MiB", "jit.tier=baseline"};
    engine_open(settings, COUNT_OF(settings));
}

static bool is_gated(const struct fault *fault)
{
    return fault->kind == FAULT_INVALID && strstr(fault->message, "gated feature");
}

static void check_load_failure(const struct fault *fault)
{
    require(fault->kind == FAULT_MALFORMED || fault->kind == FAULT_INVALID || fault->kind == FAULT_UNLINKABLE ||
                fault->kind == FAULT_LIMIT || fault->kind == FAULT_OUT_OF_MEMORY,
            fault);
    for (const char *at = fault->message; *at; at++)
        require((*at >= ' ' && *at <= '~') || *at == '\n', fault);
}

static void describe(const struct module *module)
{
    uint32_t count;
    const struct component_export *exports = component_exports(module_component(module), &count);
    for (uint32_t i = 0; i < count; i++) {
        struct wit_text signature = wit_type(exports[i].type);
        assert(signature.size && signature.size == strlen(signature.text));
    }
}

/* Most of the scripts' async components use gated features on their way to others. */
static struct module *load(struct thread *thread, struct bytes source, unsigned flags)
{
    struct fault fault;
    struct module *module = component_load(thread, source, &test_world, flags, &fault);
    if (!module && is_gated(&fault))
        module = component_load(thread, source, &test_world, flags | COMPONENT_ADMIT_GATED, &fault);
    if (module) {
        describe(module);
        return module;
    }
    check_load_failure(&fault);
    if (fault.kind != FAULT_UNLINKABLE)
        return NULL;
    module = component_load(thread, source, &tenure_world, flags, &fault);
    if (!module) {
        check_load_failure(&fault);
        return NULL;
    }
    describe(module);
    module_release(module);
    return NULL;
}

static void restore(struct module *module, struct bytes state)
{
    struct fault fault;
    struct thread *thread = engine_begin();
    struct instance *instance = vm_restore(thread, module, test_host_new(), state, &fault);
    require(instance || fault.kind == FAULT_OUT_OF_MEMORY, &fault);
    if (instance)
        instance_release(thread, instance);
    vm_end(thread, NULL);
}

static void call_exports(struct instance *instance, uint64_t random, bool is_durable)
{
    struct fault fault;
    struct buffer state = {0};
    uint32_t count = engine_count_exports(instance_module(instance));
    for (uint32_t i = 0; i < MIN(count, MOST_CALLS); i++) {
        if (!engine_call(instance, (random + i) % count, random + i, &fault))
            break;
        if (is_durable && !engine_save(instance, &state, &fault))
            break;
    }
    if (state.size)
        restore(instance_module(instance), buffer_bytes(&state));
    buffer_free(&state);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct bytes source = {data, size};
    if (!component_is_binary(source))
        return 0;
    uint64_t random = hash_combine(size, data[size - 1]);
    bool is_durable = random >> 63;
    struct fault fault;
    struct thread *thread = engine_begin();
    struct module *module = load(thread, source, is_durable ? COMPONENT_DURABLE : 0);
    engine_watch(thread);
    struct instance *instance = module ? vm_instantiate(thread, module, test_host_new(), &fault) : NULL;
    engine_unwatch();
    vm_end(thread, NULL);
    if (instance) {
        call_exports(instance, random >> 1, is_durable);
        instance_release(NULL, instance);
    }
    if (module)
        module_release(module);
    return 0;
}
