/* Compares what the optimiser makes of each tests/codegen/NAME.wat with the file beside it. With TENURE_UPDATE set, it
 * rewrites those files instead. docs/testing.md describes them. */
#include "runtime/jit/optimizer/passes/passes.h"
#include "tests/codegen/listing.h"
#include "tests/support/optimized.h"

#include <glob.h>
#include <stdio.h>
#include <stdlib.h>

#define FOLDER "tests/codegen/"
#define DIRECTIVE ";;! test"
#define EXPORT "(export \""

#define X(pass, function, name, ...) name,
static const char *const pass_names[] = {PASSES(X)};
#undef X

/* One function, and what its directive says. */
struct example {
    char export[120];
    char disabled[100];
    int32_t profile;
    bool has_profile, is_unchanged;
};

static struct buffer read_file(const char *path)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s", "");
    FILE *file = fopen(path, "r");
    if (!file)
        return text;
    for (char line[256]; fgets(line, sizeof line, file);)
        buffer_printf(&text, "%s", line);
    fclose(file);
    return text;
}

static void write_file(const char *path, struct bytes text)
{
    FILE *file = fopen(path, "w");
    assert_non_null(file);
    assert_int_equal(fwrite(text.data, 1, text.size, file), text.size);
    assert_int_equal(fclose(file), 0);
}

static void read_option(struct example *example, const char *option)
{
    const char *value = strchrnul(option, '=');
    struct bytes name = {(const uint8_t *)option, value - option};
    if (bytes_equal(name, bytes_of_string("profile")) && *value) {
        example->has_profile = true;
        example->profile = (int32_t)strtol(value + 1, NULL, 0);
    } else if (bytes_equal(name, bytes_of_string("disable")) && *value) {
        snprintf(example->disabled, sizeof example->disabled, "%s", value + 1);
    } else if (strcmp(option, "unchanged") == 0) {
        example->is_unchanged = true;
    } else {
        fail_msg("unknown option \"%s\"", option);
    }
}

/* `text` follows the directive's first word. */
static struct example read_example(const char *text)
{
    struct example example = {0};
    char *options = strndup(text, strcspn(text, "\n")), *rest = NULL;
    for (char *option = strtok_r(options, " ", &rest); option; option = strtok_r(NULL, " ", &rest))
        read_option(&example, option);
    free(options);
    const char *export = strstr(text, EXPORT);
    if (!export || sscanf(export, EXPORT "%119[^\"]", example.export) != 1)
        fail_msg("no export follows a directive");
    return example;
}

static struct buffer listing_of(const char *module, const struct example *example, const char *disabled, bool as_graph)
{
    struct subject subject = {module, example->export, example->has_profile ? &example->profile : NULL};
    struct optimized optimized = optimize_and_compare(subject, disabled);
    struct buffer listing = {0};
    if (as_graph)
        list_graph(&listing, (const char *)optimized.graph.data);
    else
        list_instructions(&listing, (const char *)optimized.instructions.data);
    optimized_free(optimized);
    return listing;
}

/* This holds whatever the expected output says, so an update cannot hide that a pass has stopped working. */
static void check_effect(const char *module, const struct example *example, const char *pass, struct bytes with_pass)
{
    char disabled[2 * sizeof example->disabled];
    snprintf(disabled, sizeof disabled, "%s%s%s", pass, *example->disabled ? "," : "", example->disabled);
    struct buffer without = listing_of(module, example, disabled, true);
    bool is_unchanged = bytes_equal(buffer_bytes(&without), with_pass);
    buffer_free(&without);
    if (is_unchanged != example->is_unchanged)
        fail_msg("the pass \"%s\" %s \"%s\"", pass, is_unchanged ? "does nothing to" : "changes", example->export);
}

/* Graphs if there is a pass, and machine code if it is NULL. */
static struct buffer list_examples(const char *module, const char *pass)
{
    struct buffer all = {0};
    for (const char *at = strstr(module, DIRECTIVE); at; at = strstr(at + 1, DIRECTIVE)) {
        struct example example = read_example(at + strlen(DIRECTIVE));
        struct buffer listing = listing_of(module, &example, example.disabled, pass);
        if (pass)
            check_effect(module, &example, pass, buffer_bytes(&listing));
        buffer_printf(&all, "%s%s:\n%s", all.size ? "\n" : "", example.export, listing.data);
        buffer_free(&listing);
    }
    if (!all.size)
        fail_msg("no function follows \"" DIRECTIVE "\"");
    return all;
}

static void report_difference(const char *path, const char *expected, const char *actual)
{
    size_t start = 0, line = 1;
    for (size_t i = 0; expected[i] == actual[i]; i++) {
        if (actual[i] == '\n') {
            start = i + 1;
            line++;
        }
    }
    fail_msg("%s:%zu differs. Run `make update-codegen`, and review the changes.\n-%.*s\n+%.*s", path, line,
             (int)strcspn(expected + start, "\n"), expected + start, (int)strcspn(actual + start, "\n"),
             actual + start);
}

static void compare_or_update(const char *path, const struct buffer *actual)
{
    if (getenv("TENURE_UPDATE")) {
        write_file(path, buffer_bytes(actual));
        return;
    }
    struct buffer expected = read_file(path);
    if (!bytes_equal(buffer_bytes(&expected), buffer_bytes(actual)))
        report_difference(path, (const char *)expected.data, (const char *)actual->data);
    buffer_free(&expected);
}

static const char *pass_of(const char *path)
{
    for (size_t pass = 0; pass < COUNT_OF(pass_names); pass++) {
        char expected[100];
        snprintf(expected, sizeof expected, FOLDER "%s.wat", pass_names[pass]);
        if (strcmp(path, expected) == 0)
            return pass_names[pass];
    }
    return NULL;
}

static void test_file(void **state)
{
    const char *path = *state, *pass = pass_of(path);
    struct buffer module = read_file(path);
    struct buffer actual = list_examples((const char *)module.data, pass);
    char expected[200];
    snprintf(expected, sizeof expected, "%.*s.%s", (int)(strlen(path) - strlen(".wat")), path, pass ? "ir" : "x86_64");
    if (pass || strcmp(TARGET, "x86_64") == 0)
        compare_or_update(expected, &actual);
    buffer_free(&actual);
    buffer_free(&module);
}

static void test_every_pass_has_a_file(void **state)
{
    const glob_t *files = *state;
    size_t count = 0;
    for (size_t i = 0; i < files->gl_pathc; i++)
        count += pass_of(files->gl_pathv[i]) != NULL;
    assert_int_equal(count, COUNT_OF(pass_names));
}

int main(void)
{
    glob_t files = {0};
    glob(FOLDER "*.wat", 0, NULL, &files);
    struct CMUnitTest *tests = calloc(files.gl_pathc + 1, sizeof *tests);
    if (!tests)
        return 1;
    tests[0] = (struct CMUnitTest)cmocka_unit_test_prestate(test_every_pass_has_a_file, &files);
    for (size_t i = 0; i < files.gl_pathc; i++)
        tests[i + 1] = (struct CMUnitTest){files.gl_pathv[i], test_file, .initial_state = files.gl_pathv[i]};
    int failures = _cmocka_run_group_tests("codegen", tests, files.gl_pathc + 1, NULL, NULL);
    free(tests);
    globfree(&files);
    return failures;
}
