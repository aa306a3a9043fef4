#include "daemon/tenant/routes.h"

#include "base/memory.h"
#include "base/text.h"

struct http_route *route_new(struct index *routes, const char *prefix, const char *module, struct fault *fault)
{
    struct http_route *route = index_reserve(routes, 1, fault) ? memory_new(sizeof *route, fault) : NULL;
    if (route) {
        TEXT_COPY(route->prefix, prefix);
        TEXT_COPY(route->module, module);
    }
    return route;
}

void route_index_free(struct index *routes)
{
    INDEX_EACH(route, routes, struct http_route)
        free(route);
    index_free(routes);
}

const struct http_route *routes_find(const struct route_table *table, const char *prefix)
{
    const struct http_route *route = index_find(&table->declared, prefix);
    return route ? route : index_find(&table->stored, prefix);
}

const struct http_route *routes_next(const struct route_table *table, const char *prefix)
{
    return index_next_of_either(&table->declared, &table->stored, prefix);
}

static const struct http_route *find_joined(const struct route_table *table, struct bytes start, const char *end)
{
    char key[ROUTE_PREFIX_SIZE];
    size_t end_size = strlen(end) + 1;
    if (start.size + end_size > sizeof key)
        return NULL;
    memcpy(key, start.data, start.size);
    memcpy(key + start.size, end, end_size);
    return routes_find(table, key);
}

static bool take_instance(struct bytes segment, struct route_match *match)
{
    if (segment.size > NAME_LONGEST)
        return false;
    memcpy(match->instance, segment.data, segment.size);
    match->instance[segment.size] = 0;
    return name_is_valid(match->instance);
}

/* `parent` is `path` without its last segment. */
static bool match_exactly(const struct route_table *table, struct bytes path, struct bytes parent,
                          struct route_match *match)
{
    *match->instance = 0;
    match->route = find_joined(table, path, path.size ? "" : "/");
    if (match->route || !path.size)
        return match->route != NULL;
    match->route = find_joined(table, parent, ROUTE_INSTANCE);
    return match->route &&
           take_instance((struct bytes){path.data + parent.size + 1, path.size - parent.size - 1}, match);
}

bool routes_match(const struct route_table *table, struct bytes path, struct route_match *match)
{
    path.size -= path.data[path.size - 1] == '/';
    for (;;) {
        const uint8_t *slash = memrchr(path.data, '/', path.size);
        struct bytes parent = {path.data, slash ? (size_t)(slash - path.data) : 0};
        if (match_exactly(table, path, parent, match))
            break;
        if (!path.size)
            return false;
        path = parent;
    }
    memcpy(match->prefix, path.data, path.size);
    match->prefix[path.size] = 0;
    return true;
}
