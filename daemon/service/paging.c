/* Page tokens. */
#include "daemon/service/paging.h"

#include "config/name.h"

#include <inttypes.h>
#include <stdlib.h>

#define BAD_TOKEN "page_token is not one that this list gave"

bool page_token_check_name(const char *token, struct fault *fault)
{
    if (!*token || name_check("page", token, fault))
        return true;
    return fault_set(fault, FAULT_ARGUMENT, BAD_TOKEN);
}

int page_key_compare(const struct page_key *a, const struct page_key *b)
{
    int order = strcmp(a->tenant, b->tenant);
    if (!order)
        order = (a->number > b->number) - (a->number < b->number);
    return order ? order : strcmp(a->id, b->id);
}

char *page_key_format(struct arena *arena, const struct page_key *key)
{
    return arena_format(arena, "%s/%" PRIu64 "/%s", key->tenant, key->number, key->id);
}

struct page_key page_key_parse(struct arena *arena, const char *token)
{
    if (!*token)
        return (struct page_key){"", 0, ""};
    char *rest = arena_format(arena, "%s", token), *end = NULL;
    const char *tenant = strsep(&rest, "/");
    uint64_t number = rest ? strtoull(rest, &end, 10) : 0;
    if (!rest || end == rest || *end != '/')
        arena_fail(arena, FAULT_ARGUMENT, BAD_TOKEN);
    return (struct page_key){tenant, number, end + 1};
}
