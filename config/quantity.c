/* Reads and writes numbers with units. */
#include "config/quantity.h"

#include "config/option.h"

#include <inttypes.h>
#include <stdio.h>
#include <strings.h>

typedef unsigned __int128 uint128;

struct unit {
    enum quantity_kind kind;
    uint64_t factor;
    const char *name;    /* As it is written. */
    const char *aliases; /* As it may also be read. */
};

/* Largest first. */
static const struct unit units[] = {
    {QUANTITY_COUNT, 1, "", ""},
    {QUANTITY_SIZE, 1024 * GIB, "TiB", "t,tb,ti"},
    {QUANTITY_SIZE, GIB, "GiB", "g,gb,gi"},
    {QUANTITY_SIZE, MIB, "MiB", "m,mb,mi"},
    {QUANTITY_SIZE, KIB, "KiB", "k,kb,ki"},
    {QUANTITY_SIZE, 1, "", "b,bytes"},
    {QUANTITY_DURATION, 86400 * NS_PER_SECOND, "d", "day,days"},
    {QUANTITY_DURATION, 3600 * NS_PER_SECOND, "h", "hr,hour,hours"},
    {QUANTITY_DURATION, 60 * NS_PER_SECOND, "m", "min,mins,minute,minutes"},
    {QUANTITY_DURATION, NS_PER_SECOND, "s", "sec,secs,second,seconds"},
    {QUANTITY_DURATION, NS_PER_MS, "ms", "msec"},
    {QUANTITY_DURATION, NS_PER_US, "us", "usec,\xc2\xb5s,\xce\xbcs"},
    {QUANTITY_DURATION, 1, "ns", ""},
    {QUANTITY_CORES, 1000, "", ""},
    {QUANTITY_CORES, 1, "m", ""},
};

/* digits / scale. */
struct decimal {
    uint128 digits;
    uint64_t scale;
};

static const char *skip_blanks(const char *text)
{
    return text + strspn(text, " \t");
}

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static const char *read_decimal(const char *text, struct decimal *number)
{
    if (!is_digit(text[text[0] == '.']))
        return NULL;
    *number = (struct decimal){0, 1};
    for (; is_digit(*text) || (*text == '_' && is_digit(text[1])); text++)
        if (*text != '_')
            number->digits = MIN(number->digits * 10 + (*text - '0'), UINT64_MAX);
    if (*text != '.')
        return text;
    for (text++; is_digit(*text); text++) {
        if (number->scale < NS_PER_SECOND && number->digits < UINT64_MAX) {
            number->digits = number->digits * 10 + (*text - '0');
            number->scale *= 10;
        }
    }
    return text;
}

static bool spells(struct bytes word, struct bytes name)
{
    return word.size == name.size && strncasecmp((const char *)word.data, (const char *)name.data, word.size) == 0;
}

static const struct unit *find_unit(enum quantity_kind kind, struct bytes word)
{
    for (const struct unit *unit = units; unit < units + COUNT_OF(units); unit++) {
        if (unit->kind != kind)
            continue;
        if (spells(word, bytes_of_string(unit->name)))
            return unit;
        struct bytes alias;
        for (const char *rest = unit->aliases; option_list_next(&rest, &alias);)
            if (spells(word, alias))
                return unit;
    }
    return NULL;
}

/* Adds one number and its unit to `total`, and returns what follows them. */
static const char *read_term(enum quantity_kind kind, const char *text, uint128 *total)
{
    struct decimal number;
    if (!(text = read_decimal(text, &number)))
        return NULL;
    text = skip_blanks(text);
    struct bytes word = {(const uint8_t *)text, strcspn(text, "0123456789. \t")};
    if (word.size == 0 && number.digits == 0)
        return text;
    const struct unit *unit = find_unit(kind, word);
    if (!unit)
        return NULL;
    uint128 scaled = MIN(number.digits, UINT64_MAX) * unit->factor;
    bool is_whole = scaled % number.scale == 0;
    if (!is_whole && (unit->factor == 1 || scaled < number.scale))
        return NULL;
    *total += number.digits > UINT64_MAX ? UINT64_MAX : scaled / number.scale;
    return skip_blanks(text + word.size);
}

bool quantity_parse(enum quantity_kind kind, const char *text, uint64_t *value)
{
    uint128 total = 0;
    text = skip_blanks(text);
    do
        text = read_term(kind, text, &total);
    while (text && *text && kind == QUANTITY_DURATION && total < UINT64_MAX);
    if (!text || *text)
        return false;
    *value = (uint64_t)MIN(total, UINT64_MAX);
    return true;
}

static struct quantity_text format_cores(uint64_t millicores)
{
    struct quantity_text result;
    int end = snprintf(result.text, sizeof result.text, "%" PRIu64 ".%03" PRIu64, millicores / 1000, millicores % 1000);
    while (result.text[end - 1] == '0')
        end--;
    result.text[end - (result.text[end - 1] == '.')] = '\0';
    return result;
}

struct quantity_text quantity_format(enum quantity_kind kind, uint64_t value)
{
    if (kind == QUANTITY_CORES)
        return format_cores(value);
    struct quantity_text result = {"0"};
    for (const struct unit *unit = units; value && unit < units + COUNT_OF(units); unit++) {
        if (unit->kind == kind && value % unit->factor == 0) {
            snprintf(result.text, sizeof result.text, "%" PRIu64 "%s", value / unit->factor, unit->name);
            break;
        }
    }
    return result;
}
