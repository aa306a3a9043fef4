#include "tests/support/optimized.h"

#include "runtime/exec/code.h"
#include "runtime/exec/module.h"
#include "runtime/jit/optimizer/optimizer.h"
#include "tests/support/machine.h"

#include <stdio.h>
#include <stdlib.h>

enum { PROFILED_CALLS = 300 };

static const int32_t edges[] = {0,     1,     2,       3,         4,         5,      7,   8,   9,    15,    16,
                                17,    63,    64,      65,        99,        100,    101, 255, 1000, 16383, 16384,
                                65532, 65533, 1 << 30, INT32_MAX, INT32_MIN, -65536, -5,  -4,  -1};

struct outcome {
    int32_t result;
    struct fault fault;
};

static struct exported_function find(struct guest *guest, struct subject subject)
{
    struct exported_function exported;
    assert_true(module_find_function(guest->module, bytes_of_string(subject.export), &exported, NULL));
    assert_in_range(exported.parameter_count, 1, 2);
    return exported;
}

static struct outcome call(struct guest *guest, struct subject subject, int32_t first, int32_t second)
{
    struct value arguments[] = {value_i32(first), value_i32(second)};
    if (guest_try_call(guest, subject.export, arguments, find(guest, subject).parameter_count))
        return (struct outcome){.result = guest->results[0].i32};
    assert_int_equal(guest->fault.kind, FAULT_TRAP);
    return (struct outcome){.fault = guest->fault};
}

static void take_profile(struct guest *guest, struct subject subject)
{
    for (int32_t i = 0; i < PROFILED_CALLS; i++)
        call(guest, subject, subject.profile ? *subject.profile : i * 7 % 41 + 20, i * 13 % 43 + 20);
}

/* The caller frees the outcomes. */
static struct outcome *call_on_edges(struct guest *guest, struct subject subject, size_t *count)
{
    *count = COUNT_OF(edges) * (find(guest, subject).parameter_count == 2 ? COUNT_OF(edges) : 1);
    struct outcome *outcomes = calloc(*count, sizeof *outcomes);
    for (size_t i = 0; outcomes && i < *count; i++)
        outcomes[i] = call(guest, subject, edges[i % COUNT_OF(edges)], edges[i / COUNT_OF(edges)]);
    return outcomes;
}

static struct optimized optimize(struct guest *guest, struct subject subject)
{
    struct function *function = &guest->module->functions[find(guest, subject).index];
    char *dumps = NULL;
    size_t size = 0;
    FILE *real_stderr = stderr;
    stderr = open_memstream(&dumps, &size);
    const struct code *code = optimizer_compile(function, 0, &guest->thread->interrupt, &guest->fault);
    fclose(stderr);
    stderr = real_stderr;

    struct optimized optimized = {0};
    if (code) {
        function->entry = code->entry;
        buffer_printf(&optimized.graph, "%s", strstr(dumps, "after all:"));
        buffer_printf(&optimized.instructions, "%s", machine_disassemble(code->start, code->instructions_size));
    } else {
        fail_msg("the optimiser failed: %s", guest->fault.message);
    }
    free(dumps);
    return optimized;
}

struct optimized optimize_and_compare(struct subject subject, const char *disabled)
{
    size_t count;
    struct guest *guest = guest_start("jit.tier=baseline", subject.module);
    take_profile(guest, subject);
    struct outcome *expected = call_on_edges(guest, subject, &count);
    guest_close(guest);

    char settings[200];
    snprintf(settings, sizeof settings, "jit.threshold=1000000000 gc.verify=true jit.dump=: jit.disable=%s", disabled);
    guest = guest_start(settings, subject.module);
    take_profile(guest, subject);
    struct optimized optimized = optimize(guest, subject);
    struct outcome *actual = call_on_edges(guest, subject, &count);
    guest_close(guest);

    for (size_t i = 0; i < count; i++) {
        assert_string_equal(actual[i].fault.message, expected[i].fault.message);
        assert_int_equal(actual[i].result, expected[i].result);
    }
    free(expected);
    free(actual);
    return optimized;
}

void optimized_free(struct optimized optimized)
{
    buffer_free(&optimized.graph);
    buffer_free(&optimized.instructions);
}
