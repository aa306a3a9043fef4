/* A sorted array. */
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

/* Of the first entry that is not before the host. */
static size_t position_of(const struct host_table *table, const char *host)
{
    const struct host_entry *entries = (const struct host_entry *)table->entries.data;
    size_t low = 0, high = count_of(table);
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (strcmp(entries[middle].host, host) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static const struct host_entry *find(const struct host_table *table, const char *host)
{
    const struct host_entry *entries = (const struct host_entry *)table->entries.data;
    size_t position = position_of(table, host);
    return position < count_of(table) && strcmp(entries[position].host, host) == 0 ? &entries[position] : NULL;
}

static bool next_host(const char **hosts, struct host *host)
{
    struct bytes item;
    return option_list_next(hosts, &item) && host_parse_pattern(item, host);
}

static struct host_entry entry_of(const char *tenant, const char *host)
{
    struct host_entry entry = {0};
    TEXT_COPY(entry.host, host);
    TEXT_COPY(entry.tenant, tenant);
    return entry;
}

void host_table_add(struct host_table *table, const char *tenant, const char *hosts)
{
    for (struct host host; next_host(&hosts, &host);) {
        struct host_entry entry = entry_of(tenant, host.name);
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

static void remove_host(struct host_table *table, const char *host)
{
    if (!find(table, host))
        return;
    struct host_entry *entries = (struct host_entry *)table->entries.data;
    size_t position = position_of(table, host);
    table->entries.size -= sizeof *entries;
    memmove(entries + position, entries + position + 1, (count_of(table) - position) * sizeof *entries);
}

static bool insert_host(struct host_table *table, const char *tenant, const char *host)
{
    if (!buffer_reserve(&table->entries, sizeof(struct host_entry)))
        return false;
    struct host_entry *entries = (struct host_entry *)table->entries.data;
    size_t position = position_of(table, host);
    memmove(entries + position + 1, entries + position, (count_of(table) - position) * sizeof *entries);
    table->entries.size += sizeof *entries;
    entries[position] = entry_of(tenant, host);
    return true;
}

bool host_table_replace(struct host_table *table, const char *tenant, const char *old_hosts, const char *hosts)
{
    struct fault ignored;
    if (!host_table_check_free(table, tenant, hosts, &ignored))
        return false;
    for (struct host host; next_host(&old_hosts, &host);)
        remove_host(table, host.name);
    for (struct host host; next_host(&hosts, &host);)
        if (!insert_host(table, tenant, host.name))
            return false;
    return true;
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
