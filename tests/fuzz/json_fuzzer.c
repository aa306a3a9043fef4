/* The JSON of typed calls. The first byte picks a function of typed.wat, which gives its argument back, and says
 * whether the text is a literal. What is accepted must come back from the guest as it went in, and must be read again
 * as the same value. */
#include "base/utf8.h"
#include "runtime/world/world.h"
#include "tests/fuzz/engine.h"
#include "worker/typed/json.h"

static struct module *module;
static const struct component_export *exports;
static uint32_t export_count;

void fuzzer_set_up(void)
{
    static const char *const settings[] = {"jit.tier=baseline"};
    struct fault fault;
    engine_open(settings, COUNT_OF(settings));
    typed_json_start();
    struct thread *thread = engine_begin();
    module = component_load(thread, read_whole_file("tests/e2e/guests/typed.wasm"), &tenure_world, 0, &fault);
    require(module, &fault);
    vm_end(thread, NULL);
    exports = component_exports(module_component(module), &export_count);
}

struct echo {
    struct component_caller caller;
    const struct component_type *type;
    struct buffer json;
};

static void take_echo(struct component_caller *caller, struct host_call *call, struct component_value result)
{
    (void)call;
    struct echo *echo = CONTAINER_OF(caller, struct echo, caller);
    value_to_json(&echo->json, SIZE_MAX, result, echo->type);
}

static void check_echo(const struct component_export *export, struct component_value value, struct bytes json)
{
    struct fault fault;
    struct echo echo = {{take_echo}, export->type->element};
    struct thread *thread = engine_begin();
    struct instance *instance = vm_instantiate(thread, module, NULL, &fault);
    require(instance && component_call(thread, instance, export, &value, &echo.caller, &fault), &fault);
    assert(bytes_equal(buffer_bytes(&echo.json), json));
    instance_release(thread, instance);
    vm_end(thread, NULL);
    buffer_free(&echo.json);
}

static void check_value(struct arena *arena, const struct component_export *export, struct component_value value)
{
    const struct type_member *parameter = &export->type->members[0];
    struct fault fault;
    struct buffer json = {0}, again = {0};
    value_to_json(&json, SIZE_MAX, value, parameter->type);
    assert(utf8_is_valid(buffer_bytes(&json)) && !memchr(json.data, '\n', json.size));
    check_echo(export, value, buffer_bytes(&json));
    require(value_from_json(arena, &(struct json_argument){parameter, buffer_bytes(&json)}, &value, &fault), &fault);
    value_to_json(&again, SIZE_MAX, value, parameter->type);
    assert(bytes_equal(buffer_bytes(&json), buffer_bytes(&again)));
    buffer_free(&json);
    buffer_free(&again);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const struct component_export *export = size ? &exports[data[0] / 2 % export_count] : NULL;
    if (!export || export->type->count != 1)
        return 0;
    struct fault fault;
    struct component_value value;
    struct budget budget = {.limit = 64 * MIB};
    struct arena arena = arena_open(&budget);
    struct json_argument argument = {&export->type->members[0], {data + 1, size - 1}, .is_literal = data[0] % 2};
    if (value_from_json(&arena, &argument, &value, &fault))
        check_value(&arena, export, value);
    else
        require(fault.kind == FAULT_ARGUMENT && utf8_is_valid(bytes_of_string(fault.message)), &fault);
    arena_close(&arena);
    assert(budget.used == 0);
    return 0;
}

void fuzzer_make_seeds(void)
{
    static const char *const texts[] = {
        "[true, false]",
        "[-128, 1e2, 3.0]",
        "[\"-9223372036854775808\", 9007199254740993, \"18446744073709551615\", 18446744073709551615]",
        "[1.5e-45, -0.0, \"NaN\", \"-Infinity\", 3.4028235e38]",
        "[\"a\", \"\\ud83d\\ude00\", \"\\u0000\"]",
        "\"AAEC/w==\"",
        "dark-green",
        ("[{\"sku\": \"a\", \"unit-price\": 1, \"note\": null, \"color\": \"red\", \"rights\": [\"run\", \"read\"],"
         " \"shape\": {\"circle\": 1.5}}]"),
        "[[1, \"AA==\"]]",
        "[null, {\"some\": null}, {\"some\": 1}]",
        "[{\"ok\": 1}, {\"err\": \"no\"}]",
        "{\"a\": 1, \"b\": 2}",
        "[[1, \"a\"], [2, \"b\"]]",
    };
    for (size_t i = 0; i < COUNT_OF(texts) * export_count; i++) {
        struct buffer input = {0};
        buffer_append_byte(&input, i % export_count * 2 + 1);
        buffer_printf(&input, "%s", texts[i / export_count]);
        seed_add(buffer_bytes(&input));
        buffer_free(&input);
    }
}
