/* Turns a YAML document into the daemon's configuration. Every error names the file and the line. */
#include "config/config.h"
#include "config/document.h"
#include "config/file.h"
#include "config/name.h"
#include "config/route.h"
#include "config/spelling.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { LARGEST_FILE = 16 * MIB, MOST_MODULES = 1000000, MOST_ROUTES_IN_FILE = 100000, MOST_OPTIONS = 64 };

struct config_loader {
    struct config *config;
    struct arena *arena; /* The config's. */
    const char *path, *folder;
    const struct document_node *root;
    size_t module_count, route_count;
};

/* A key that no table of options describes. */
struct section {
    const char *key;
    void (*read)(struct config_loader *loader, void *owner, const struct document_entry *entry);
};

/* One mapping being read: options go to `values`, and sections to `owner`. */
struct option_scope {
    const struct option_table *table;
    void *values;
    const struct section *sections;
    size_t section_count;
    void *owner;
    uint32_t lines[MOST_OPTIONS]; /* Where each option was set, since `a.b` and `a: {b}` are the same key. */
};

#define FAIL(loader, node, format, ...) \
    arena_fail((loader)->arena, FAULT_ARGUMENT, "%s:%u: " format, (loader)->path, (node)->line, __VA_ARGS__)

static const char *text_of(struct config_loader *loader, const char *key, const struct document_node *node)
{
    if (node->kind == NODE_NULL)
        FAIL(loader, node, "%s: the value is missing", key);
    if (node->kind != NODE_SCALAR)
        FAIL(loader, node, "%s: expected one value, not a %s", key, node->kind == NODE_MAPPING ? "mapping" : "list");
    return node->text;
}

/* A key with nothing after it counts as an empty mapping. */
static void expect_mapping(struct config_loader *loader, const char *key, const struct document_node *node)
{
    if (node->kind != NODE_MAPPING && node->kind != NODE_NULL)
        FAIL(loader, node, "%s: expected a mapping, with \"KEY: VALUE\" on each line", key);
}

/* A single value counts as a list of one. */
static struct document_node list_of(struct config_loader *loader, const char *key, const struct document_node *node)
{
    struct document_node list = *node;
    if (node->kind == NODE_MAPPING)
        FAIL(loader, node, "%s: expected a list, not a mapping", key);
    if (node->kind == NODE_SCALAR)
        VECTOR_PUSH(loader->arena, &list.entries, {.value = node});
    return list;
}

static const char *path_of(struct config_loader *loader, const char *key, const struct document_node *node)
{
    const char *path = text_of(loader, key, node);
    if (!*path)
        FAIL(loader, node, "%s: the path is empty", key);
    if (path[0] == '~' && (path[1] == '/' || !path[1]))
        FAIL(loader, node, "%s: \"~\" is not expanded here; write the path in full", key);
    return arena_format(loader->arena, "%s%s", path[0] == '/' ? "" : loader->folder, path);
}

static const char *joined_list(struct config_loader *loader, const struct option_row *row,
                               const struct document_node *node)
{
    const char *joined = "";
    struct document_node list = list_of(loader, row->key, node);
    VECTOR_EACH(item, &list.entries) {
        const char *text = (row->type == OPTION_PATHS ? path_of : text_of)(loader, row->key, item->value);
        if (row->type == OPTION_PATHS && strchr(text, ','))
            FAIL(loader, item->value, "%s: the path \"%s\" holds a comma", row->key, text);
        if (strlen(joined) < OPTION_TEXT_SIZE)
            joined = arena_format(loader->arena, "%s%s%s", joined, *joined ? "," : "", text);
    }
    return joined;
}

static void read_option(struct config_loader *loader, struct option_scope *scope, const struct option_row *row,
                        const struct document_entry *entry)
{
    uint32_t *line = &scope->lines[row - scope->table->rows];
    if (*line)
        FAIL(loader, entry->key, "duplicate key \"%s\"; it is also on line %u", row->key, *line);
    *line = entry->key->line;
    bool is_list = row->type == OPTION_LIST || row->type == OPTION_PATHS || row->type == OPTION_ITEMS;
    const char *text = is_list                    ? joined_list(loader, row, entry->value)
                       : row->type == OPTION_PATH ? path_of(loader, row->key, entry->value)
                                                  : text_of(loader, row->key, entry->value);
    struct fault fault;
    if (!option_set(row, scope->values, text, &fault))
        FAIL(loader, entry->value, "%s", fault.message);
}

static bool is_group(const struct option_table *table, const char *key)
{
    size_t size = strlen(key);
    for (size_t i = 0; i < table->count; i++)
        if (strncmp(table->rows[i].key, key, size) == 0 && table->rows[i].key[size] == '.')
            return true;
    return false;
}

static _Noreturn void fail_unknown_key(struct config_loader *loader, const struct option_scope *scope, const char *key,
                                       const struct document_node *place)
{
    struct fault ignored;
    if (scope->table != &settings_table &&
        (options_find(&settings_table, key, &ignored) || is_group(&settings_table, key)))
        FAIL(loader, place, "\"%s\" is a tenant's setting; put it under \"defaults\" or under a tenant", key);
    struct spelling spelling = {.word = key};
    for (size_t i = 0; i < scope->section_count; i++)
        spelling_offer(&spelling, scope->sections[i].key);
    for (size_t i = 0; i < scope->table->count; i++)
        spelling_offer(&spelling, scope->table->rows[i].key);
    FAIL(loader, place, "unknown key \"%.80s\"; the nearest is \"%s\"", key, spelling.nearest);
}

static void read_mapping(struct config_loader *loader, struct option_scope *scope, const char *group,
                         const struct document_node *node);

static void read_entry(struct config_loader *loader, struct option_scope *scope, const char *key,
                       const struct document_entry *entry)
{
    for (size_t i = 0; i < scope->section_count; i++) {
        if (strcmp(scope->sections[i].key, key) == 0) {
            scope->sections[i].read(loader, scope->owner, entry);
            return;
        }
    }
    struct fault ignored;
    if (is_group(scope->table, key)) {
        expect_mapping(loader, key, entry->value);
        read_mapping(loader, scope, key, entry->value);
        return;
    }
    const struct option_row *row = options_find(scope->table, key, &ignored);
    if (!row)
        fail_unknown_key(loader, scope, key, entry->key);
    read_option(loader, scope, row, entry);
}

static void read_mapping(struct config_loader *loader, struct option_scope *scope, const char *group,
                         const struct document_node *node)
{
    assert(scope->table->count <= MOST_OPTIONS);
    VECTOR_EACH(entry, &node->entries) {
        char key[OPTION_TEXT_SIZE];
        snprintf(key, sizeof key, "%s%s%s", group, *group ? "." : "", entry->key->text);
        /* Top-level keys that start with "x-" are a place for anchors. */
        if (node != loader->root || strncmp(key, "x-", 2) != 0)
            read_entry(loader, scope, key, entry);
    }
}

static const char *name_of(struct config_loader *loader, const char *what, const struct document_node *key)
{
    struct fault fault;
    if (!name_check(what, key->text, &fault))
        FAIL(loader, key, "%s", fault.message);
    return arena_format(loader->arena, "%s", key->text);
}

static void read_token_file(struct config_loader *loader, void *tenant, const struct document_entry *entry)
{
    ((struct declared_tenant *)tenant)->token_file = path_of(loader, entry->key->text, entry->value);
}

static void read_calls_token_file(struct config_loader *loader, void *tenant, const struct document_entry *entry)
{
    ((struct declared_tenant *)tenant)->calls_token_file = path_of(loader, entry->key->text, entry->value);
}

static void read_env_file(struct config_loader *loader, void *tenant, const struct document_entry *entry)
{
    ((struct declared_tenant *)tenant)->env_file = path_of(loader, entry->key->text, entry->value);
}

static void read_folders(struct config_loader *loader, struct declared_module *module, const struct document_node *node)
{
    expect_mapping(loader, "dirs", node);
    module->folders = ARENA_ARRAY(loader->arena, struct declared_folder, node->entries.count);
    VECTOR_EACH(entry, &node->entries)
        module->folders[module->folder_count++] = (struct declared_folder){
            arena_format(loader->arena, "%s", entry->key->text), path_of(loader, entry->key->text, entry->value)};
}

/* A path, or {file: PATH, dirs: {GUEST: HOST}}. */
static struct declared_module read_module(struct config_loader *loader, const struct document_entry *entry)
{
    struct declared_module module = {name_of(loader, "module", entry->key)};
    if (entry->value->kind != NODE_MAPPING) {
        module.path = path_of(loader, module.name, entry->value);
        return module;
    }
    VECTOR_EACH(part, &entry->value->entries) {
        if (strcmp(part->key->text, "file") == 0)
            module.path = path_of(loader, "file", part->value);
        else if (strcmp(part->key->text, "dirs") == 0)
            read_folders(loader, &module, part->value);
        else
            FAIL(loader, part->key, "unknown key \"%.80s\"; a module has \"file\" and \"dirs\"", part->key->text);
    }
    if (!module.path)
        FAIL(loader, entry->key, "%s: \"file\" is missing", module.name);
    return module;
}

static void read_modules(struct config_loader *loader, void *owner, const struct document_entry *entry)
{
    struct declared_tenant *tenant = owner;
    expect_mapping(loader, "modules", entry->value);
    loader->module_count += entry->value->entries.count;
    if (loader->module_count > MOST_MODULES)
        FAIL(loader, entry->key, "the file declares more than %d modules", MOST_MODULES);
    tenant->modules = ARENA_ARRAY(loader->arena, struct declared_module, entry->value->entries.count);
    VECTOR_EACH(module, &entry->value->entries)
        tenant->modules[tenant->module_count++] = read_module(loader, module);
}

static void read_routes(struct config_loader *loader, void *owner, const struct document_entry *entry)
{
    struct declared_tenant *tenant = owner;
    expect_mapping(loader, "routes", entry->value);
    loader->route_count += entry->value->entries.count;
    if (entry->value->entries.count > MOST_ROUTES || loader->route_count > MOST_ROUTES_IN_FILE)
        FAIL(loader, entry->key, "a tenant may have %d routes, and the file %d", MOST_ROUTES, MOST_ROUTES_IN_FILE);
    tenant->routes = ARENA_ARRAY(loader->arena, struct declared_route, entry->value->entries.count);
    VECTOR_EACH(route, &entry->value->entries) {
        char prefix[ROUTE_PREFIX_SIZE];
        struct fault fault;
        if (!route_parse_prefix(route->key->text, prefix, &fault))
            FAIL(loader, route->key, "%s", fault.message);
        for (size_t i = 0; i < tenant->route_count; i++)
            if (strcmp(tenant->routes[i].prefix, prefix) == 0)
                FAIL(loader, route->key, "routes: %s is given twice", prefix);
        text_of(loader, prefix, route->value);
        tenant->routes[tenant->route_count++] =
            (struct declared_route){arena_format(loader->arena, "%s", prefix), name_of(loader, "module", route->value)};
    }
}

static void read_tenant(struct config_loader *loader, struct declared_tenant *tenant,
                        const struct document_entry *entry)
{
    static const struct section sections[] = {{"token_file", read_token_file},
                                              {"calls_token_file", read_calls_token_file},
                                              {"env_file", read_env_file},
                                              {"modules", read_modules},
                                              {"routes", read_routes}};
    tenant->name = name_of(loader, "tenant", entry->key);
    tenant->settings = loader->config->defaults;
    expect_mapping(loader, tenant->name, entry->value);
    struct option_scope scope = {&settings_table, &tenant->settings, sections, COUNT_OF(sections), .owner = tenant};
    read_mapping(loader, &scope, "", entry->value);
    if (tenant->module_count > tenant->settings.max_modules)
        FAIL(loader, entry->key, "%s: %zu modules are more than max_modules, %u", tenant->name, tenant->module_count,
             tenant->settings.max_modules);
}

static void read_tenants(struct config_loader *loader, const struct document_entry *entry)
{
    struct config *config = loader->config;
    expect_mapping(loader, "tenants", entry->value);
    if (entry->value->entries.count > config->max_tenants)
        FAIL(loader, entry->key, "%u tenants are more than max_tenants, %u", entry->value->entries.count,
             config->max_tenants);
    config->tenants = ARENA_ARRAY(loader->arena, struct declared_tenant, entry->value->entries.count);
    VECTOR_EACH(tenant, &entry->value->entries)
        read_tenant(loader, &config->tenants[config->tenant_count++], tenant);
}

static struct address address_of(struct config_loader *loader, const char *key, const struct document_node *node)
{
    struct address address;
    struct fault fault;
    bool ok = address_parse(text_of(loader, key, node), &address, &fault);
    if (ok && address.is_unix && address.path[0] != '/')
        ok = address_parse(arena_format(loader->arena, "unix:%s%s", loader->folder, address.path), &address, &fault);
    if (!ok)
        FAIL(loader, node, "%s: %s", key, fault.message);
    return address;
}

static bool is_same_port(const struct address *a, const struct address *b)
{
    return a->port && a->port == b->port && strcmp(a->host, b->host) == 0;
}

static bool is_port_listed(const struct config *config, const struct address *address)
{
    for (size_t i = 0; i < config->listen_count; i++)
        if (is_same_port(address, &config->listen[i]))
            return true;
    for (size_t i = 0; i < config->http_count; i++)
        if (is_same_port(address, &config->http[i].address))
            return true;
    return config->metrics && is_same_port(address, config->metrics);
}

static void read_listen(struct config_loader *loader, const struct document_entry *entry)
{
    struct config *config = loader->config;
    struct document_node list = list_of(loader, "listen", entry->value);
    config->listen = ARENA_ARRAY(loader->arena, struct address, list.entries.count);
    VECTOR_EACH(item, &list.entries) {
        struct address address = address_of(loader, "listen", item->value);
        if (!address_is_loopback(&address) && !*config->tls_cert_file)
            FAIL(loader, item->value, "listen: %s is beyond loopback, which needs tls.cert_file and tls.key_file",
                 item->value->text);
        if (is_port_listed(config, &address))
            FAIL(loader, item->value, "listen: %s is given twice, here or as `metrics`", item->value->text);
        config->listen[config->listen_count++] = address;
    }
}

static void read_http(struct config_loader *loader, const struct document_entry *entry)
{
    struct config *config = loader->config;
    struct document_node list = list_of(loader, "http", entry->value);
    struct http_address *addresses = ARENA_ARRAY(loader->arena, struct http_address, list.entries.count);
    config->http = addresses;
    VECTOR_EACH(item, &list.entries) {
        struct http_address http;
        struct fault fault;
        if (!address_parse_http(text_of(loader, "http", item->value), &http, &fault))
            FAIL(loader, item->value, "http: %s", fault.message);
        if (http.is_secure && !config->http_tls_count)
            FAIL(loader, item->value, "http: %s needs a certificate in `http_tls`", item->value->text);
        if (is_port_listed(config, &http.address))
            FAIL(loader, item->value, "http: %s is given twice, here or as `listen` or `metrics`", item->value->text);
        addresses[config->http_count++] = http;
    }
}

static struct declared_certificate certificate_of(struct config_loader *loader, const struct document_node *node)
{
    struct declared_certificate certificate = {0};
    expect_mapping(loader, "http_tls", node);
    VECTOR_EACH(entry, &node->entries) {
        const char *key = entry->key->text;
        bool is_key = strcmp(key, "key_file") == 0;
        if (!is_key && strcmp(key, "cert_file") != 0)
            FAIL(loader, entry->key, "http_tls: unknown key \"%.80s\"; an entry has cert_file and key_file", key);
        *(is_key ? &certificate.key_file : &certificate.cert_file) = path_of(loader, key, entry->value);
    }
    if (!certificate.cert_file || !certificate.key_file)
        FAIL(loader, node, "%s", "http_tls: both cert_file and key_file must be set");
    return certificate;
}

/* A single entry counts as a list of one. */
static void read_http_tls(struct config_loader *loader, void *owner, const struct document_entry *entry)
{
    (void)owner;
    struct config *config = loader->config;
    const struct document_node *node = entry->value;
    bool is_list = node->kind == NODE_SEQUENCE || node->kind == NODE_NULL;
    config->http_tls_count = is_list ? node->entries.count : 1;
    config->http_tls = ARENA_ARRAY(loader->arena, struct declared_certificate, config->http_tls_count);
    for (size_t i = 0; i < config->http_tls_count; i++)
        config->http_tls[i] = certificate_of(loader, is_list ? node->entries.items[i].value : node);
}

static void read_metrics(struct config_loader *loader, void *owner, const struct document_entry *entry)
{
    (void)owner;
    if (entry->value->kind == NODE_NULL || option_list_contains("off,none,false", entry->value->text))
        return;
    struct address address = address_of(loader, "metrics", entry->value);
    loader->config->metrics = arena_copy(loader->arena, &address, sizeof address);
}

static void read_defaults(struct config_loader *loader, void *owner, const struct document_entry *entry)
{
    (void)owner;
    expect_mapping(loader, "defaults", entry->value);
    struct option_scope scope = {.table = &settings_table, .values = &loader->config->defaults};
    read_mapping(loader, &scope, "", entry->value);
    if (*loader->config->defaults.hosts)
        FAIL(loader, entry->key, "%s", "defaults: a host has one tenant, so put `hosts` under that tenant");
}

/* Sections that depend on other keys, wherever those stand in the file. */
struct postponed {
    const struct document_entry *listen, *http, *tenants;
};

static void postpone_listen(struct config_loader *loader, void *postponed, const struct document_entry *entry)
{
    (void)loader;
    ((struct postponed *)postponed)->listen = entry;
}

static void postpone_http(struct config_loader *loader, void *postponed, const struct document_entry *entry)
{
    (void)loader;
    ((struct postponed *)postponed)->http = entry;
}

static void postpone_tenants(struct config_loader *loader, void *postponed, const struct document_entry *entry)
{
    (void)loader;
    ((struct postponed *)postponed)->tenants = entry;
}

static void check_tls(struct config_loader *loader, const struct option_scope *scope)
{
    if (*loader->config->tls_cert_file && *loader->config->tls_key_file)
        return;
    for (size_t i = 0; i < scope->table->count; i++)
        if (scope->lines[i] && strncmp(scope->table->rows[i].key, "tls.", 4) == 0)
            FAIL(loader, &(struct document_node){.line = scope->lines[i]}, "%s",
                 "tls: both cert_file and key_file must be set");
}

/* A URL is shown in logs and by `vmctl status`. libpq decodes the names of its parameters too. */
static bool may_hold_password(const char *url)
{
    const char *authority = strstr(url, "://") + strlen("://"), *at = strrchr(authority, '@');
    if (at && memchr(authority, ':', (size_t)(at - authority)))
        return true;
    for (const char *name = strchr(url, '?'); name; name = strchr(name + 1, '&')) {
        size_t size = strcspn(name, "=");
        if (memchr(name, '%', size) || memmem(name, size, "password", strlen("password")))
            return true;
    }
    return false;
}

static const char *problem_of_store(const struct config *config)
{
    const char *url = config->store;
    if (!*url)
        return *config->store_password_file ? "store_password_file: it goes with `store`" : NULL;
    if (strstr(url, "postgresql://") != url && strstr(url, "postgres://") != url)
        return "store: it must be a URL, such as postgresql://tenure@db.example.com/tenure";
    if (may_hold_password(url))
        return "store: the URL may hold no password; put it in a file, and name that in `store_password_file`";
    return *config->state_dir ? "store: it takes the place of `state_dir`, so set only one of them" : NULL;
}

static void check_store(struct config_loader *loader, const struct option_scope *scope)
{
    const char *problem = problem_of_store(loader->config);
    for (size_t i = 0; problem && i < scope->table->count; i++)
        if (scope->lines[i] && strncmp(scope->table->rows[i].key, "store", strlen("store")) == 0)
            FAIL(loader, &(struct document_node){.line = scope->lines[i]}, "%s", problem);
}

static void read_root(void *context)
{
    static const struct section sections[] = {{"listen", postpone_listen}, {"http", postpone_http},
                                              {"http_tls", read_http_tls}, {"metrics", read_metrics},
                                              {"defaults", read_defaults}, {"tenants", postpone_tenants}};
    struct config_loader *loader = context;
    loader->config->path = arena_format(loader->arena, "%s", loader->path);
    loader->folder =
        arena_format(loader->arena, "%.*s", (int)(strrchr(loader->path, '/') + 1 - loader->path), loader->path);
    expect_mapping(loader, "the file", loader->root);
    struct postponed postponed = {0};
    struct option_scope scope = {&config_options_table, loader->config, sections, COUNT_OF(sections),
                                 .owner = &postponed};
    read_mapping(loader, &scope, "", loader->root);
    check_tls(loader, &scope);
    check_store(loader, &scope);
    if (postponed.listen)
        read_listen(loader, postponed.listen);
    if (postponed.http)
        read_http(loader, postponed.http);
    if (postponed.tenants)
        read_tenants(loader, postponed.tenants);
}

struct config *config_parse(struct bytes text, const char *path, struct fault *fault)
{
    struct arena scratch = arena_open(NULL);
    struct config_loader loader = {.path = path, .root = document_parse(&scratch, text, path, fault)};
    loader.config = loader.root ? config_default(fault) : NULL;
    loader.arena = loader.config ? &loader.config->arena : NULL;
    bool ok = loader.config != NULL;
    if (ok)
        ok = arena_run(loader.arena, read_root, &loader, fault);
    arena_close(&scratch);
    if (!ok)
        config_free(loader.config);
    return ok ? loader.config : NULL;
}

/* Links are left as they are: a reload must follow them afresh, as when Kubernetes swaps a volume's contents. */
static bool make_absolute(const char *path, char absolute[PATH_MAX], struct fault *fault)
{
    char folder[PATH_MAX] = "";
    if (path[0] != '/' && !getcwd(folder, sizeof folder))
        return fault_set(fault, FAULT_ARGUMENT, "cannot find %s: %s", path, strerror(errno));
    const char *separator = path[0] == '/' || strcmp(folder, "/") == 0 ? "" : "/";
    if (snprintf(absolute, PATH_MAX, "%s%s%s", folder, separator, path) < PATH_MAX)
        return true;
    return fault_set(fault, FAULT_ARGUMENT, "the path of the configuration file is too long");
}

struct config *config_load(const char *path, struct fault *fault)
{
    char absolute[PATH_MAX];
    struct buffer text = {0};
    bool ok = make_absolute(path, absolute, fault);
    if (ok)
        ok = file_read(absolute, LARGEST_FILE, &text, fault);
    struct config *config = ok ? config_parse(buffer_bytes(&text), absolute, fault) : NULL;
    buffer_free(&text);
    return config;
}
