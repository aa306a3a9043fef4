/* One look at a shared store: what has changed since a revision, and what a daemon lacks, as of a single moment.
 *
 * Daemons ask rather than listen, since PostgreSQL drops notifications while a listener is away. When nothing is wanted
 * and nothing has changed, a survey is one statement. */
#pragma once

#include "config/name.h"
#include "daemon/base/name_set.h"
#include "daemon/store/store.h"

struct survey {
    /* What is wanted. Tenants that have any of the hosts are added to `tenants`, and likewise for tokens' ids. */
    int64_t since, since_history;
    struct name_set tenants, tokens, hosts, token_ids;
    bool wants_all_tenants, wants_all_tokens, counts_tenants;
    char page_after[NAME_LONGEST + 1]; /* So many tenants that follow this name are added to `tenants` too. */
    int64_t page_size;

    int64_t revision;
    int64_t history; /* Revisions repeat after a restore or a failover, but this then differs. */
    /* The store no longer knows what has changed, or may have gone back to a backup. Nothing else has been read. */
    bool has_gap;
    struct name_set read_tenants, read_tokens; /* Wanted or changed. Those that were not visited do not exist. */
    bool have_hosts_changed;
    int64_t tenant_count;
};

/* Blocks, on a connection of its own. */
MUST_CHECK bool survey_run(struct store *store, struct survey *survey, const struct store_visitor *visitor,
                           void *context, struct fault *fault);
/* Leaves it zeroed. */
void survey_free(struct survey *survey);
