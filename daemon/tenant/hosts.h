/* Which tenant each HTTP host belongs to. A zeroed table is empty. */
#pragma once

#include "base/buffer.h"
#include "base/fault.h"

struct host_table {
    struct buffer entries;
};

/* `hosts` is the setting. The table can be searched again once it has been sealed. */
void host_table_add(struct host_table *table, const char *tenant, const char *hosts);
/* Fails if two tenants have one host. */
MUST_CHECK bool host_table_seal(struct host_table *table, struct fault *fault);
/* Gives a tenant of a sealed table other hosts, and leaves it sealed. After a failure it has to be made anew. */
MUST_CHECK bool host_table_replace(struct host_table *table, const char *tenant, const char *old_hosts,
                                   const char *hosts);
void host_table_free(struct host_table *table);

/* The tenant that has this very name, or else the longest wildcard for it, or NULL. */
const char *host_table_match(const struct host_table *table, const char *host);
/* Fails if another tenant has any of these. */
MUST_CHECK bool host_table_check_free(const struct host_table *table, const char *tenant, const char *hosts,
                                      struct fault *fault);
