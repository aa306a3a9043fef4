/* A tenant's spec is what an operator has decided about it, which is the part that the store keeps. */
#pragma once

#include "base/buffer.h"
#include "config/settings.h"

/* The store holds these numbers. */
enum origin {
    ORIGIN_CREATED = 0,  /* By CreateTenant. */
    ORIGIN_DECLARED = 1, /* By the configuration file. */
    ORIGIN_IMPLIED = 2,  /* The tenant `default`, by a file that declares none. */
};

struct tenant_spec {
    enum origin origin;
    bool is_suspended;
    uint64_t overridden; /* A bit for each row of settings_table that does not follow the defaults. */
    struct settings settings;
};

MUST_CHECK bool spec_set(struct tenant_spec *spec, const char *key, const char *text, struct fault *fault);
/* Takes effect at the next spec_inherit. */
MUST_CHECK bool spec_unset(struct tenant_spec *spec, const char *key, struct fault *fault);
/* Takes from `defaults` each setting that is not overridden. */
void spec_inherit(struct tenant_spec *spec, const struct settings *defaults);

/* The overridden settings, as KEY=VALUE lines. */
void spec_format(const struct tenant_spec *spec, struct buffer *out);
MUST_CHECK bool spec_parse(struct tenant_spec *spec, const char *lines, struct fault *fault);

/* Whether each plug-in is a readable file with an absolute path. It blocks. */
MUST_CHECK bool spec_check_plugins(const struct settings *settings, struct fault *fault);
