/* Builds a tree from libyaml's events, and refuses what libyaml lets through: duplicate keys, cyclic aliases and
 * unbounded depth. */
#include "config/document.h"

#include <stdlib.h>
#include <yaml.h>

#define NO_BREAK_SPACE "\xc2\xa0"

enum { DEEPEST = 32, MOST_ANCHORS = 10000, MOST_MERGED_ENTRIES = 1000000 };

struct anchor {
    const char *name;
    const struct document_node *node;
};

struct reader {
    struct arena *arena;
    const char *path;
    struct bytes text;
    yaml_parser_t parser;
    yaml_event_t event;
    VECTOR(struct anchor) anchors; /* Of finished nodes only, so an alias cannot make a cycle. */
    size_t merged_entries;
    const struct document_node *root;
};

#define FAIL(reader, line, format, ...) \
    arena_fail((reader)->arena, FAULT_ARGUMENT, "%s:%u: " format, (reader)->path, (unsigned)(line), __VA_ARGS__)

static uint32_t event_line(const struct reader *reader)
{
    return (uint32_t)reader->event.start_mark.line + 1;
}

static size_t line_of_offset(struct bytes text, size_t offset)
{
    size_t line = 1;
    for (size_t i = 0; i < MIN(offset, text.size); i++)
        line += text.data[i] == '\n';
    return line;
}

static _Noreturn void fail_syntax(struct reader *reader)
{
    const yaml_parser_t *parser = &reader->parser;
    if (parser->error == YAML_MEMORY_ERROR)
        arena_fail(reader->arena, FAULT_OUT_OF_MEMORY, "%s: out of memory", reader->path);
    if (parser->error == YAML_READER_ERROR)
        FAIL(reader, line_of_offset(reader->text, parser->problem_offset), "%s; save the file as UTF-8 text",
             parser->problem);
    bool at_tab = parser->buffer.pointer && *parser->buffer.pointer == '\t';
    if (at_tab)
        FAIL(reader, parser->problem_mark.line + 1, "%s", "found a tab; YAML is indented with spaces");
    const uint8_t *pasted = memmem(reader->text.data, reader->text.size, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE));
    if (pasted)
        FAIL(reader, parser->problem_mark.line + 1,
             "%s; line %zu holds a no-break space, which YAML takes for a letter", parser->problem,
             line_of_offset(reader->text, pasted - reader->text.data));
    if (parser->context)
        FAIL(reader, parser->problem_mark.line + 1, "%s, %s from line %zu", parser->problem, parser->context,
             parser->context_mark.line + 1);
    FAIL(reader, parser->problem_mark.line + 1, "%s", parser->problem);
}

static yaml_event_type_t advance(struct reader *reader)
{
    yaml_event_delete(&reader->event);
    if (!yaml_parser_parse(&reader->parser, &reader->event))
        fail_syntax(reader);
    return reader->event.type;
}

static struct document_node *new_node(struct reader *reader, enum node_kind kind)
{
    struct document_node *node = ARENA_NEW(reader->arena, struct document_node);
    *node = (struct document_node){.kind = kind, .line = event_line(reader), .text = ""};
    return node;
}

static bool spells_null(const char *text)
{
    return !*text || !strcmp(text, "~") || !strcmp(text, "null") || !strcmp(text, "Null") || !strcmp(text, "NULL");
}

static struct document_node *read_scalar(struct reader *reader, bool is_key)
{
    const char *text = (const char *)reader->event.data.scalar.value;
    size_t size = reader->event.data.scalar.length;
    if (strlen(text) != size)
        FAIL(reader, event_line(reader), "%s", "a value holds a NUL character");
    if (!is_key && reader->event.data.scalar.plain_implicit && spells_null(text))
        return new_node(reader, NODE_NULL);
    struct document_node *node = new_node(reader, NODE_SCALAR);
    node->text = arena_copy(reader->arena, text, size + 1);
    return node;
}

static const struct document_node *read_alias(struct reader *reader)
{
    const char *name = (const char *)reader->event.data.alias.anchor;
    for (uint32_t i = reader->anchors.count; i-- > 0;)
        if (strcmp(reader->anchors.items[i].name, name) == 0)
            return reader->anchors.items[i].node;
    FAIL(reader, event_line(reader), "the alias *%s has no finished anchor before it", name);
}

static const struct document_node *read_node(struct reader *reader, unsigned depth, bool is_key);

static struct document_node *read_sequence(struct reader *reader, unsigned depth)
{
    struct document_node *node = new_node(reader, NODE_SEQUENCE);
    while (advance(reader) != YAML_SEQUENCE_END_EVENT)
        VECTOR_PUSH(reader->arena, &node->entries, {.value = read_node(reader, depth + 1, false)});
    return node;
}

static void merge(struct reader *reader, struct document_node *into, const struct document_node *from)
{
    if (from->kind != NODE_MAPPING)
        FAIL(reader, from->line, "%s", "\"<<\" takes a mapping, or a list of mappings");
    reader->merged_entries += from->entries.count;
    if (reader->merged_entries > MOST_MERGED_ENTRIES)
        FAIL(reader, into->line, "\"<<\" copies more than %d entries", MOST_MERGED_ENTRIES);
    VECTOR_EACH(entry, &from->entries)
        VECTOR_PUSH(reader->arena, &into->entries, *entry);
}

static int compare_keys_then_places(const void *left, const void *right)
{
    const struct document_entry *a = *(struct document_entry *const *)left, *b = *(struct document_entry *const *)right;
    int order = strcmp(a->key->text, b->key->text);
    return order ? order : (a > b) - (a < b);
}

/* Keeps the first entry for each key. The first `written` entries stand in the mapping itself, and may not repeat. */
static void drop_repeats(struct reader *reader, struct document_node *node, uint32_t written)
{
    struct document_entry *entries = node->entries.items;
    struct document_entry **sorted = ARENA_ARRAY(reader->arena, struct document_entry *, node->entries.count);
    for (uint32_t i = 0; i < node->entries.count; i++)
        sorted[i] = &entries[i];
    qsort(sorted, node->entries.count, sizeof *sorted, compare_keys_then_places);
    for (uint32_t i = 1; i < node->entries.count; i++) {
        if (strcmp(sorted[i - 1]->key->text, sorted[i]->key->text) != 0)
            continue;
        if (sorted[i] < entries + written)
            FAIL(reader, sorted[i]->key->line, "duplicate key \"%.80s\"; it is also on line %u", sorted[i]->key->text,
                 sorted[i - 1]->key->line);
        sorted[i]->value = NULL;
    }
    uint32_t kept = 0;
    VECTOR_EACH(entry, &node->entries)
        if (entry->value)
            entries[kept++] = *entry;
    node->entries.count = kept;
}

static struct document_node *read_mapping(struct reader *reader, unsigned depth)
{
    struct document_node *node = new_node(reader, NODE_MAPPING);
    VECTOR(const struct document_node *) merged = {0};
    while (advance(reader) != YAML_MAPPING_END_EVENT) {
        const struct document_node *key = read_node(reader, depth + 1, true);
        if (key->kind != NODE_SCALAR)
            FAIL(reader, key->line, "%s", "a key must be plain text");
        advance(reader);
        const struct document_node *value = read_node(reader, depth + 1, false);
        if (strcmp(key->text, "<<") != 0)
            VECTOR_PUSH(reader->arena, &node->entries, {key, value});
        else if (value->kind != NODE_SEQUENCE)
            VECTOR_PUSH(reader->arena, &merged, value);
        else
            VECTOR_EACH(item, &value->entries)
                VECTOR_PUSH(reader->arena, &merged, item->value);
    }
    uint32_t written = node->entries.count;
    VECTOR_EACH(from, &merged)
        merge(reader, node, *from);
    if (node->entries.count > 1)
        drop_repeats(reader, node, written);
    return node;
}

static const char *copy_anchor(struct reader *reader)
{
    const yaml_event_t *event = &reader->event;
    const yaml_char_t *name = event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
                              : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
                                                                         : event->data.mapping_start.anchor;
    if (name && reader->anchors.count >= MOST_ANCHORS)
        FAIL(reader, event_line(reader), "more than %d anchors", MOST_ANCHORS);
    return name ? arena_format(reader->arena, "%s", (const char *)name) : NULL;
}

/* Reads the node that the current event opens. */
static const struct document_node *read_node(struct reader *reader, unsigned depth, bool is_key)
{
    yaml_event_type_t type = reader->event.type;
    if (depth > DEEPEST)
        FAIL(reader, event_line(reader), "nested more than %d deep", DEEPEST);
    if (type == YAML_ALIAS_EVENT)
        return read_alias(reader);
    const char *anchor = copy_anchor(reader);
    const struct document_node *node = type == YAML_SCALAR_EVENT           ? read_scalar(reader, is_key)
                                       : type == YAML_SEQUENCE_START_EVENT ? read_sequence(reader, depth)
                                                                           : read_mapping(reader, depth);
    if (anchor)
        VECTOR_PUSH(reader->arena, &reader->anchors, {anchor, node});
    return node;
}

static void read_stream(void *context)
{
    struct reader *reader = context;
    advance(reader);
    reader->root = new_node(reader, NODE_NULL);
    while (advance(reader) == YAML_DOCUMENT_START_EVENT) {
        advance(reader);
        const struct document_node *node = read_node(reader, 0, false);
        if (node->kind != NODE_NULL && reader->root->kind != NODE_NULL)
            FAIL(reader, node->line, "%s", "a second document starts here; the file must hold one");
        if (node->kind != NODE_NULL)
            reader->root = node;
        advance(reader);
    }
}

const struct document_node *document_parse(struct arena *arena, struct bytes text, const char *path,
                                           struct fault *fault)
{
    struct reader reader = {.arena = arena, .path = path, .text = text};
    if (!yaml_parser_initialize(&reader.parser)) {
        fault_out_of_memory(fault);
        return NULL;
    }
    yaml_parser_set_input_string(&reader.parser, text.size ? text.data : (const uint8_t *)"", text.size);
    bool ok = arena_run(arena, read_stream, &reader, fault);
    yaml_event_delete(&reader.event);
    yaml_parser_delete(&reader.parser);
    return ok ? reader.root : NULL;
}
