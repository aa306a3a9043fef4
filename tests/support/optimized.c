#include "tests/support/optimized.h"

#include "runtime/exec/module.h"
#include "runtime/jit/code.h"
#include "runtime/jit/optimizer/optimizer.h"

#include <stdio.h>
#include <stdlib.h>

enum { PROFILED_CALLS = 100 };

static const int32_t arguments[] = {0, 1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 63, 64, 99, 100, 101, 1000, -1, INT32_MIN};

struct outcome {
    int32_t result;
    struct fault fault;
};

static struct outcome outcome_of(struct guest *guest, int32_t argument)
{
    struct value value = value_i32(argument);
    if (guest_try_call(guest, "f", &value, 1))
        return (struct outcome){.result = guest->results[0].i32};
    return (struct outcome){.fault = guest->fault};
}

/* Catches all that the optimiser prints. */
static void optimize_subject(struct guest *guest, FILE *dumps)
{
    struct exported_function exported;
    assert_true(module_find_function(guest->module, bytes_of_string("f"), &exported, NULL));
    struct function *function = &guest->module->functions[exported.index];
    FILE *real_stderr = stderr;
    stderr = dumps;
    const struct code *code = optimizer_compile(function, 0, &guest->thread->interrupt, &guest->fault);
    stderr = real_stderr;
    assert_non_null(code);
    function->entry = code ? code->entry : NULL;
}

static struct outcome *baseline_outcomes(struct subject subject)
{
    struct outcome *outcomes = calloc(COUNT_OF(arguments), sizeof *outcomes);
    struct guest *guest = guest_start("jit.tier=baseline", subject.text);
    for (size_t i = 0; outcomes && i < COUNT_OF(arguments); i++)
        outcomes[i] = outcome_of(guest, arguments[i]);
    guest_close(guest);
    return outcomes;
}

static char *without_numbering(const char *graph)
{
    char *plain = calloc(1, strlen(graph) + 1), *end = plain;
    for (const char *at = graph; plain && *at; at++) {
        *end++ = *at;
        if ((*at == 'v' || *at == 'b') && at > graph && at[-1] == ' ')
            at += strspn(at + 1, "0123456789");
    }
    return plain;
}

char *optimized_graph(struct subject subject, const char *disabled)
{
    struct outcome *expected = baseline_outcomes(subject);
    char settings[200];
    snprintf(settings, sizeof settings, "jit.threshold=1000000000 gc.verify=true jit.dump=subject jit.disable=%s",
             disabled);
    struct guest *guest = guest_start(settings, subject.text);
    for (int i = 0; i < PROFILED_CALLS; i++)
        assert_int_equal(guest_call(guest, "f", subject.usual), subject.result);

    char *dumps = NULL;
    size_t size = 0;
    FILE *stream = open_memstream(&dumps, &size);
    optimize_subject(guest, stream);
    fclose(stream);
    assert_int_equal(guest_call(guest, "f", subject.usual), subject.result);
    for (size_t i = 0; i < COUNT_OF(arguments); i++) {
        struct outcome actual = outcome_of(guest, arguments[i]);
        assert_string_equal(actual.fault.message, expected[i].fault.message);
        assert_int_equal(actual.result, expected[i].result);
    }
    guest_close(guest);
    free(expected);

    const char *last = strstr(dumps, "after all:");
    assert_non_null(last);
    char *graph = last ? without_numbering(last) : NULL;
    free(dumps);
    return graph;
}

unsigned count_in(const char *text, const char *part)
{
    unsigned count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}
