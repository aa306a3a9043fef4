/* A table of options describes the fields of a struct, so that they can be set, shown and documented by name. */
#pragma once

#include "base/clock.h"
#include "base/fault.h"

enum { OPTION_TEXT_SIZE = 512 };

enum option_type {
    OPTION_FLAG,     /* true or false. */
    OPTION_COUNT,    /* A whole number. */
    OPTION_SIZE,     /* Bytes. */
    OPTION_DURATION, /* Nanoseconds. */
    OPTION_CORES,    /* Thousandths of a core. */
    OPTION_CHOICE,   /* An index into `choices`. */
    OPTION_TEXT,
    OPTION_LIST,  /* Some of `choices`, joined by commas. */
    OPTION_PATH,  /* In a file, relative to that file. */
    OPTION_PATHS, /* A list of paths. */
    OPTION_ITEMS, /* A list, each item of which passes `is_item`. */
};

#define OPTION_FIELD_FLAG(name) bool name
#define OPTION_FIELD_COUNT(name) uint32_t name
#define OPTION_FIELD_SIZE(name) uint64_t name
#define OPTION_FIELD_DURATION(name) int64_t name
#define OPTION_FIELD_CORES(name) uint32_t name
#define OPTION_FIELD_CHOICE(name) uint32_t name
#define OPTION_FIELD_TEXT(name) char name[OPTION_TEXT_SIZE]
#define OPTION_FIELD_LIST(name) char name[OPTION_TEXT_SIZE]
#define OPTION_FIELD_PATH(name) char name[OPTION_TEXT_SIZE]
#define OPTION_FIELD_PATHS(name) char name[OPTION_TEXT_SIZE]
#define OPTION_FIELD_ITEMS(name) char name[OPTION_TEXT_SIZE]

/* The forms that a row's range takes. In OR_NONE, "none" and 0 are allowed too, and are stored as 0. */
#define OPTION_ANY .minimum = 0
#define OPTION_RANGE(low, high) .minimum = (low), .maximum = (high)
#define OPTION_RANGE_OR_NONE(low, high) OPTION_RANGE(low, high), .may_be_none = true
#define OPTION_ONE_OF(names) .choices = (names)
#define OPTION_EACH(test, noun) .is_item = (test), .items_noun = (noun)

struct option_row {
    const char *key;
    enum option_type type;
    size_t offset;
    const char *default_text;
    uint64_t minimum, maximum;
    bool may_be_none;
    const char *choices; /* Joined by commas. */
    bool (*is_item)(struct bytes item);
    const char *items_noun;
    const char *help;
};

struct option_table {
    const struct option_row *rows;
    size_t count;
};

/* A value as text that option_set reads back. */
struct option_text {
    char text[OPTION_TEXT_SIZE];
};

void options_reset(const struct option_table *table, void *values);

/* An unknown key gives NULL, and a fault that names the nearest known one. */
const struct option_row *options_find(const struct option_table *table, const char *key, struct fault *fault);

/* On failure (FAULT_ARGUMENT, naming the key and what it accepts) `values` stays as it was. */
MUST_CHECK bool option_set(const struct option_row *row, void *values, const char *text, struct fault *fault);

struct option_text option_format(const struct option_row *row, const void *values);
/* What the option accepts, in words: "a size from 1MiB to 1TiB". */
struct option_text option_describe(const struct option_row *row);

/* Takes the next item off a comma-joined list. Returns false at its end. */
bool option_list_next(const char **list, struct bytes *item);
bool option_list_contains(const char *list, const char *word);
/* Leaves only the items that are among the row's choices. */
void option_list_drop_unknown(const struct option_row *row, char *list);
