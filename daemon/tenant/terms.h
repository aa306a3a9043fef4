/* What an operator has decided about a tenant: the part of it that the store keeps. */
#pragma once

#include "base/buffer.h"
#include "config/settings.h"

/* The store holds these numbers. */
enum origin {
    ORIGIN_CREATED = 0,  /* By CreateTenant. */
    ORIGIN_DECLARED = 1, /* By the configuration file. */
    ORIGIN_IMPLIED = 2,  /* The tenant `default`, by a file that declares none. */
};

struct terms {
    enum origin origin;
    bool is_suspended;
    uint64_t own; /* A bit for each row of settings_table that does not follow the defaults. */
    struct settings settings;
};

MUST_CHECK bool terms_set(struct terms *terms, const char *key, const char *text, struct fault *fault);
/* Takes effect at the next terms_follow. */
MUST_CHECK bool terms_unset(struct terms *terms, const char *key, struct fault *fault);
void terms_follow(struct terms *terms, const struct settings *defaults);

/* The tenant's own settings, as KEY=VALUE lines. */
void terms_format(const struct terms *terms, struct buffer *out);
MUST_CHECK bool terms_parse(struct terms *terms, const char *lines, struct fault *fault);

/* Whether each plug-in is a readable file with an absolute path. It blocks. */
MUST_CHECK bool terms_check_plugins(const struct settings *settings, struct fault *fault);
