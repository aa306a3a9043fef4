#include "tests/codegen/listing.h"

#include <regex.h>
#include <stdlib.h>

struct rewrite {
    const char *pattern; /* What it matches is replaced, but for its first group, which is at its start. */
    const char *replacement;
};

static const struct rewrite graph_rewrites[] = {
    {"()^after all:[^\n]*\n", ""},
    {"(b[0-9]+:( loop,)?) [0-9.e+-]+ times,?", ""},
    {"(loop),", ""},
    {"( )[0-9]+:", "$"},
    {"( instance) \\+[0-9]+", ""},
    {"( \\+)[0-9]{6,}", "<static>"},
    {"( )(0x1[0-9a-f]{5}|1[0-9]{6})\\b", "<static>"},
};

static const struct rewrite instruction_rewrites[] = {
    {"(); ", "\n    "},
    {"( ret)\n(.|\n)*", ""},
    {"()0x1[0-9a-f]{5}\\b", "<static>"},
    {"( (j[a-z]+|call) )[0-9][0-9a-fx]*", "<code>"},
};

static void apply(struct buffer *text, struct rewrite rewrite)
{
    regex_t regex;
    if (regcomp(&regex, rewrite.pattern, REG_EXTENDED | REG_NEWLINE))
        abort();
    struct buffer result = {0};
    const char *rest = (const char *)text->data;
    regmatch_t groups[2];
    for (int flags = 0; regexec(&regex, rest, COUNT_OF(groups), groups, flags) == 0; flags = REG_NOTBOL) {
        buffer_printf(&result, "%.*s%s", (int)groups[1].rm_eo, rest, rewrite.replacement);
        rest += groups[0].rm_eo;
    }
    buffer_printf(&result, "%s", rest);
    regfree(&regex);
    buffer_free(text);
    *text = result;
}

static struct buffer rewritten(const char *original, const struct rewrite *rewrites, size_t count)
{
    struct buffer text = {0};
    buffer_printf(&text, "%s", original);
    for (size_t i = 0; i < count; i++)
        apply(&text, rewrites[i]);
    return text;
}

enum { MOST_NAMES = 1000 };

/* The original numbers of the values, or of the blocks, in their new order. */
struct numbering {
    unsigned long originals[MOST_NAMES];
    size_t count;
};

static size_t renumber(struct numbering *numbering, unsigned long original)
{
    for (size_t i = 0; i < numbering->count; i++)
        if (numbering->originals[i] == original)
            return i;
    assert(numbering->count < MOST_NAMES);
    numbering->originals[numbering->count] = original;
    return numbering->count++;
}

static bool is_name(const char *word)
{
    return (word[0] == 'v' || word[0] == 'b') && word[1] >= '0' && word[1] <= '9';
}

void list_graph(struct buffer *listing, const char *dump)
{
    struct buffer text = rewritten(dump, graph_rewrites, COUNT_OF(graph_rewrites));
    struct numbering values = {0}, blocks = {0};
    for (char *line = (char *)text.data; *line; line = strchr(line, '\n') + 1) {
        const char *defined = line + strspn(line, " ");
        if (is_name(defined))
            renumber(*defined == 'v' ? &values : &blocks, strtoul(defined + 1, NULL, 10));
    }
    for (char *at = (char *)text.data; *at;) {
        char first = *at++;
        buffer_printf(listing, "%c", first);
        if (first == ' ' && is_name(at)) {
            char kind = *at;
            size_t number = renumber(kind == 'v' ? &values : &blocks, strtoul(at + 1, &at, 10));
            buffer_printf(listing, "%c%zu", kind, number);
        }
    }
    buffer_free(&text);
}

void list_instructions(struct buffer *listing, const char *disassembly)
{
    struct buffer text = rewritten(disassembly, instruction_rewrites, COUNT_OF(instruction_rewrites));
    buffer_printf(listing, "    %s\n", text.data);
    buffer_free(&text);
}
