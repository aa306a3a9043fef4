/* A sorted array, which is made anew after a change. */
#include "daemon/tenant/hosts.h"

#include "base/memory.h"
#include "base/text.h"
#include "config/host.h"
#include "config/name.h"
#include "config/option.h"

struct host_entry {
    char host[HOST_NAME_SIZE];
    char tenant[NAME_LONGEST + 1];
};

static size_t count_of(const struct host_table *table)
{
    return table->entries.size / sizeof(struct host_entry);
}

static int compare_hosts(const void *a, const void *b)
{
    return strcmp(a, b);
}

static const struct host_entry *find(const struct host_table *table, const char *host)
{
    if (!table->entries.size)
        return NULL;
    return bsearch(host, table->entries.data, count_of(table), sizeof(struct host_entry), compare_hosts);
}

static bool next_host(const char **hosts, struct host *host)
{
    struct bytes item;
    return option_list_next(hosts, &item) && host_parse_pattern(item, host);
}

void host_table_add(struct host_table *table, const char *tenant, const char *hosts)
{
    for (struct host host; next_host(&hosts, &host);) {
        struct host_entry entry = {0};
        TEXT_COPY(entry.host, host.name);
        TEXT_COPY(entry.tenant, tenant);
        buffer_append(&table->entries, &entry, sizeof entry);
    }
}

static bool check_owner(const struct host_entry *entry, const char *tenant, struct fault *fault)
{
    if (!entry || strcmp(entry->tenant, tenant) == 0)
        return true;
    return fault_set(fault, FAULT_ALREADY_EXISTS, "hosts: tenants \"%s\" and \"%s\" cannot both have %s", entry->tenant,
                     tenant, entry->host);
}

bool host_table_seal(struct host_table *table, struct fault *fault)
{
    struct host_entry *entries = (struct host_entry *)table->entries.data;
    if (entries)
        qsort(entries, count_of(table), sizeof *entries, compare_hosts);
    for (size_t i = 1; entries && i < count_of(table); i++)
        if (strcmp(entries[i - 1].host, entries[i].host) == 0 &&
            !check_owner(&entries[i - 1], entries[i].tenant, fault))
            return false;
    return table->entries.failed ? memory_fail(fault) : true;
}

void host_table_free(struct host_table *table)
{
    buffer_free(&table->entries);
}

const char *host_table_match(const struct host_table *table, const char *host)
{
    const struct host_entry *entry = find(table, host);
    char wildcard[HOST_NAME_SIZE + 1] = "*";
    for (const char *suffix = host; !entry && *suffix;) {
        suffix = strchrnul(suffix + 1, '.');
        memcpy(wildcard + 1, suffix, strlen(suffix) + 1);
        entry = find(table, wildcard);
    }
    return entry ? entry->tenant : NULL;
}

bool host_table_check_free(const struct host_table *table, const char *tenant, const char *hosts, struct fault *fault)
{
    for (struct host host; next_host(&hosts, &host);)
        if (!check_owner(find(table, host.name), tenant, fault))
            return false;
    return true;
}
