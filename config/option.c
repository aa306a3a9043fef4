/* Sets, shows and describes the fields that a table of options names. */
#include "config/option.h"

#include "config/quantity.h"
#include "config/spelling.h"

#include <ctype.h>
#include <stdio.h>

static const struct {
    const char *noun;
    bool is_quantity, is_text, is_wide;
    enum quantity_kind quantity;
} types[] = {
    [OPTION_FLAG] = {.noun = "true or false"},
    [OPTION_COUNT] = {"a whole number", .is_quantity = true, .quantity = QUANTITY_COUNT},
    [OPTION_SIZE] = {"a size", .is_quantity = true, .is_wide = true, .quantity = QUANTITY_SIZE},
    [OPTION_DURATION] = {"a duration", .is_quantity = true, .is_wide = true, .quantity = QUANTITY_DURATION},
    [OPTION_CORES] = {"a number of cores", .is_quantity = true, .quantity = QUANTITY_CORES},
    [OPTION_CHOICE] = {.noun = "one of"},
    [OPTION_TEXT] = {"text", .is_text = true},
    [OPTION_LIST] = {"any of", .is_text = true},
    [OPTION_PATH] = {"a path", .is_text = true},
    [OPTION_PATHS] = {"a list of paths", .is_text = true},
    [OPTION_ITEMS] = {"a list of ", .is_text = true},
};

bool option_list_next(const char **list, struct bytes *item)
{
    const char *start = *list + strspn(*list, ", ");
    size_t size = strcspn(start, ",");
    *list = start + size;
    while (size && start[size - 1] == ' ')
        size--;
    *item = (struct bytes){(const uint8_t *)start, size};
    return size != 0;
}

static int list_index(const char *list, struct bytes word)
{
    struct bytes item;
    for (int index = 0; option_list_next(&list, &item); index++)
        if (bytes_equal(item, word))
            return index;
    return -1;
}

bool option_list_contains(const char *list, const char *word)
{
    return list_index(list, bytes_of_string(word)) >= 0;
}

static bool is_among(const char *list, const char *text)
{
    char lower[16] = {0};
    for (size_t i = 0; text[i] && i < sizeof lower - 1; i++)
        lower[i] = (char)tolower((unsigned char)text[i]);
    return option_list_contains(list, lower);
}

static bool parse_number(const struct option_row *row, const char *text, uint64_t *value)
{
    if (row->type == OPTION_FLAG) {
        *value = is_among("true,yes,on,1", text);
        return *value || is_among("false,no,off,0", text);
    }
    if (row->type == OPTION_CHOICE) {
        *value = (uint64_t)list_index(row->choices, bytes_of_string(text));
        return *value != UINT64_MAX;
    }
    *value = 0;
    if (row->may_be_none && is_among("none,off,never,unlimited", text))
        return true;
    if (!quantity_parse(types[row->type].quantity, text, value))
        return false;
    return (*value >= row->minimum && *value <= row->maximum) || (*value == 0 && row->may_be_none);
}

static bool set_text(const struct option_row *row, char *field, const char *text, struct fault *fault)
{
    size_t size = strlen(text);
    if (size >= OPTION_TEXT_SIZE)
        return fault_set(fault, FAULT_ARGUMENT, "%s: longer than %d bytes", row->key, OPTION_TEXT_SIZE - 1);
    struct bytes item;
    for (const char *rest = text; (row->choices || row->is_item) && option_list_next(&rest, &item);)
        if (row->choices ? list_index(row->choices, item) < 0 : !row->is_item(item))
            return fault_set(fault, FAULT_ARGUMENT, "%s: expected %s, not \"%.*s\"", row->key,
                             option_describe(row).text, (int)MIN(item.size, 80), (const char *)item.data);
    memset(field, 0, OPTION_TEXT_SIZE);
    memcpy(field, text, size + 1);
    return true;
}

bool option_set(const struct option_row *row, void *values, const char *text, struct fault *fault)
{
    void *field = (char *)values + row->offset;
    if (types[row->type].is_text)
        return set_text(row, field, text, fault);
    uint64_t value;
    if (!parse_number(row, text, &value))
        return fault_set(fault, FAULT_ARGUMENT, "%s: expected %s, not \"%.80s\"", row->key, option_describe(row).text,
                         text);
    if (row->type == OPTION_FLAG)
        *(bool *)field = value;
    else if (types[row->type].is_wide)
        *(uint64_t *)field = value;
    else
        *(uint32_t *)field = (uint32_t)value;
    return true;
}

void option_list_drop_unknown(const struct option_row *row, char *list)
{
    char *end = list;
    struct bytes item;
    for (const char *rest = list; option_list_next(&rest, &item);) {
        if (list_index(row->choices, item) < 0)
            continue;
        if (end != list)
            *end++ = ',';
        end = (char *)memmove(end, item.data, item.size) + item.size;
    }
    *end = 0;
}

static struct option_text text_of(struct bytes bytes)
{
    struct option_text result;
    snprintf(result.text, sizeof result.text, "%.*s", (int)bytes.size, (const char *)bytes.data);
    return result;
}

static struct option_text format_choice(const char *choices, uint32_t index)
{
    struct bytes item;
    while (option_list_next(&choices, &item) && index > 0)
        index--;
    return text_of(item);
}

struct option_text option_format(const struct option_row *row, const void *values)
{
    const void *field = (const char *)values + row->offset;
    if (types[row->type].is_text)
        return text_of(bytes_of_string(field));
    if (row->type == OPTION_FLAG)
        return format_choice("false,true", *(const bool *)field);
    uint64_t value = types[row->type].is_wide ? *(const uint64_t *)field : *(const uint32_t *)field;
    if (row->type == OPTION_CHOICE)
        return format_choice(row->choices, (uint32_t)value);
    if (value == 0 && row->may_be_none)
        return (struct option_text){"none"};
    return text_of(bytes_of_string(quantity_format(types[row->type].quantity, value).text));
}

struct option_text option_describe(const struct option_row *row)
{
    struct option_text result;
    int size =
        snprintf(result.text, sizeof result.text, "%s%s", types[row->type].noun, row->is_item ? row->items_noun : "");
    if (types[row->type].is_quantity) {
        enum quantity_kind kind = types[row->type].quantity;
        snprintf(result.text + size, sizeof result.text - size, " from %s to %s%s",
                 quantity_format(kind, row->minimum).text, quantity_format(kind, row->maximum).text,
                 row->may_be_none ? ", or none" : "");
    }
    struct bytes item;
    const char *separator = " ";
    for (const char *rest = row->choices; rest && option_list_next(&rest, &item); separator = ", ")
        size += snprintf(result.text + size, sizeof result.text - size, "%s%.*s", separator, (int)item.size,
                         (const char *)item.data);
    return result;
}

void options_reset(const struct option_table *table, void *values)
{
    struct fault fault;
    for (size_t i = 0; i < table->count; i++)
        if (!option_set(&table->rows[i], values, table->rows[i].default_text, &fault))
            UNREACHABLE();
}

const struct option_row *options_find(const struct option_table *table, const char *key, struct fault *fault)
{
    for (size_t i = 0; i < table->count; i++)
        if (strcmp(table->rows[i].key, key) == 0)
            return &table->rows[i];
    struct spelling spelling = {.word = key};
    for (size_t i = 0; i < table->count; i++)
        spelling_offer(&spelling, table->rows[i].key);
    fault_set(fault, FAULT_ARGUMENT, "unknown setting \"%.80s\"; the nearest is \"%s\"", key, spelling.nearest);
    return NULL;
}
