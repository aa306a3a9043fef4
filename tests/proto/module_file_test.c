/* What the daemon accepts as a worker's preparation of a module. */
#include "proto/module_file.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { SOURCE_SIZE = 16, IMAGE_SIZE = 8 };

struct sample {
    struct preparation_head head;
    struct image_piece pieces[2];
    char summary[4];
};

static bool parse(const struct sample *sample, size_t size, struct preparation *preparation)
{
    return preparation_parse((struct bytes){(const uint8_t *)sample, size}, SOURCE_SIZE, preparation);
}

static void later_pieces_overwrite_earlier_ones(void **state)
{
    (void)state;
    struct sample sample = {{IMAGE_SIZE, 2}, {{0, 1, 4}, {12, 4, 4}}, "sum"};
    struct preparation preparation;
    uint8_t image[IMAGE_SIZE] = {0};
    assert_true(parse(&sample, sizeof sample, &preparation));
    preparation_fill_image(&preparation, (const uint8_t *)"abcdefghijklmnop", image);
    assert_memory_equal(image, "\0abcmnop", IMAGE_SIZE);
    assert_int_equal(preparation.summary.size, sizeof sample.summary);
    assert_string_equal((const char *)preparation.summary.data, "sum");
    for (size_t size = 0; size < offsetof(struct sample, summary); size++)
        assert_false(parse(&sample, size, &preparation));
}

static void nothing_may_reach_outside_or_cost_too_much(void **state)
{
    (void)state;
    static const struct sample samples[] = {
        {{IMAGE_SIZE, 1}, {{13, 0, 4}}},
        {{IMAGE_SIZE, 1}, {{0, 5, 4}}},
        {{IMAGE_SIZE, 1}, {{UINT32_MAX, 0, 2}}},
        {{IMAGE_SIZE, 1}, {{0, UINT32_MAX, 2}}},
        {{IMAGE_SIZE, 3}},
        {{IMAGE_SIZE, UINT32_MAX}},
        {{SOURCE_SIZE * MOST_MODULE_FILE_GROWTH + 1}},
        {{SOURCE_SIZE, 2}, {{0, 0, SOURCE_SIZE}, {0, 0, 1}}},
    };
    struct preparation preparation;
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        assert_false(parse(&samples[i], sizeof *samples, &preparation));
    static const struct sample long_summary[3];
    assert_true(parse(long_summary, (size_t)SOURCE_SIZE * MOST_MODULE_FILE_GROWTH, &preparation));
    assert_false(parse(long_summary, (size_t)SOURCE_SIZE * MOST_MODULE_FILE_GROWTH + 1, &preparation));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(later_pieces_overwrite_earlier_ones),
        cmocka_unit_test(nothing_may_reach_outside_or_cost_too_much),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
