/* Reads what a configuration names: certificates, tokens, environments and modules. */
#include "daemon/bundle/bundle.h"
#include "base/memory.h"
#include "base/text.h"
#include "config/file.h"
#include "daemon/bundle/secrets.h"
#include "daemon/io/tls.h"
#include "daemon/tenant/tenant.h"
#include "proto/folder_image.h"

#include <errno.h>
#include <unistd.h>

/* A module's file and folders. They are read once, however many tenants declare them. */
struct module_file {
    char key[DIGEST_SIZE]; /* Of their paths. */
    char digest[DIGEST_SIZE];
    struct module_bytes *source;
    uint64_t files_size;
};

static bool key_of(const struct declared_module *declared, char key[DIGEST_SIZE], struct fault *fault)
{
    struct buffer paths = {0};
    buffer_printf(&paths, "%s", declared->path);
    for (size_t i = 0; i < declared->folder_count; i++)
        buffer_printf(&paths, "%c%s%c%s", 0, declared->folders[i].guest_path, 0, declared->folders[i].host_path);
    bool ok = paths.failed ? memory_fail(fault) : true;
    digest_of(buffer_bytes(&paths), key);
    buffer_free(&paths);
    return ok;
}

static bool check_size(const struct declared_module *declared, uint64_t size, uint64_t largest, struct fault *fault)
{
    if (size <= largest)
        return true;
    return fault_set(fault, FAULT_ARGUMENT, "%s%s is larger than `max_module_size`", declared->path,
                     declared->folder_count ? " with its folders" : "");
}

static bool append_folders(struct module_file *file, const struct declared_module *declared, uint64_t largest,
                           struct folder_image *image, struct fault *fault)
{
    struct buffer *bytes = &file->source->bytes;
    for (size_t i = 0; i < declared->folder_count; i++)
        if (!folder_image_add(image, declared->folders[i].host_path, declared->folders[i].guest_path, false, fault))
            return false;
    file->files_size = image->size;
    if (!check_size(declared, bytes->size + image->size, largest, fault))
        return false;
    if (!buffer_reserve(bytes, image->size))
        return memory_fail(fault);
    return folder_image_read(image, bytes, SIZE_MAX, fault);
}

static bool read_module(struct module_file *file, const struct declared_module *declared, uint64_t largest,
                        struct fault *fault)
{
    file->source = module_bytes_new(fault);
    if (!file->source || !file_read(declared->path, GIB, &file->source->bytes, fault))
        return false;
    struct folder_image image = {0};
    bool ok = declared->folder_count ? append_folders(file, declared, largest, &image, fault) : true;
    folder_image_close(&image);
    if (ok)
        digest_of(buffer_bytes(&file->source->bytes), file->digest);
    return ok;
}

static struct module_file *find_or_read_module(struct index *files, const struct declared_module *declared,
                                               uint64_t largest, struct fault *fault)
{
    char key[DIGEST_SIZE];
    if (!key_of(declared, key, fault))
        return NULL;
    struct module_file *file = index_find(files, key);
    if (file)
        return file;
    file = index_reserve(files, 1, fault) ? memory_new(sizeof *file, fault) : NULL;
    if (!file)
        return NULL;
    TEXT_COPY(file->key, key);
    index_insert(files, file);
    return read_module(file, declared, largest, fault) ? file : NULL;
}

static bool load_module(struct bundled_tenant *tenant, const struct declared_module *declared, struct index *files,
                        struct fault *fault)
{
    uint64_t largest = tenant->settings->max_module_size;
    const struct module_file *file = find_or_read_module(files, declared, largest, fault);
    if (!file || !check_size(declared, file->source->bytes.size, largest, fault))
        return false;
    struct module_entry *module =
        index_reserve(&tenant->modules, 1, fault) ? module_entry_new(declared->name, fault) : NULL;
    if (!module)
        return false;
    TEXT_COPY(module->digest, file->digest);
    module->source = module_bytes_retain(file->source);
    module->size = file->source->bytes.size;
    module->files_size = file->files_size;
    module->is_declared = true;
    index_insert(&tenant->modules, module);
    return true;
}

static bool load_routes(struct bundled_tenant *tenant, const struct declared_tenant *declared, struct fault *fault)
{
    for (size_t i = 0; i < declared->route_count; i++) {
        struct http_route *route =
            route_new(&tenant->routes, declared->routes[i].prefix, declared->routes[i].module, fault);
        if (!route)
            return false;
        route->is_declared = true;
        index_insert(&tenant->routes, route);
    }
    return true;
}

static bool load_tenant(struct bundle *bundle, struct bundled_tenant *tenant, const struct declared_tenant *declared,
                        struct index *files, struct fault *fault)
{
    tenant->name = declared->name;
    tenant->settings = &declared->settings;
    if (!secrets_read_tokens(declared->token_file, ROLE_TENANT, tenant->name, &bundle->tokens, fault))
        return false;
    if (!secrets_read_tokens(declared->calls_token_file, ROLE_CALLS, tenant->name, &bundle->tokens, fault))
        return false;
    if (!secrets_read_environment(declared->env_file, &tenant->environment, fault))
        return false;
    if (!load_routes(tenant, declared, fault))
        return false;
    bool ok = spec_check_plugins(tenant->settings, fault);
    for (size_t i = 0; ok && i < declared->module_count; i++)
        ok = load_module(tenant, &declared->modules[i], files, fault);
    return ok;
}

static bool load_tenants(struct bundle *bundle, struct fault *fault)
{
    const struct config *config = bundle->config;
    size_t count = MAX(config->tenant_count, 1);
    bundle->tenants = memory_new(count * sizeof *bundle->tenants, fault);
    if (!bundle->tenants)
        return false;
    bundle->tenant_count = count;
    bundle->tenants[0] = (struct bundled_tenant){.name = NAME_DEFAULT_TENANT, .settings = &config->defaults};
    struct index files = {0};
    bool ok = true;
    for (size_t i = 0; ok && i < config->tenant_count; i++) {
        ok = load_tenant(bundle, &bundle->tenants[i], &config->tenants[i], &files, fault);
        if (!ok)
            fault_prefix(fault, "tenant %s: ", config->tenants[i].name);
    }
    INDEX_EACH(file, &files, struct module_file) {
        module_bytes_release(file->source);
        free(file);
    }
    index_free(&files);
    return ok;
}

static bool load_tls(struct bundle *bundle, struct fault *fault)
{
    const struct config *config = bundle->config;
    if (!*config->tls_cert_file)
        return true;
    bundle->tls = tls_context_load(config->tls_cert_file, config->tls_key_file,
                                   *config->tls_client_ca_file ? config->tls_client_ca_file : NULL, fault);
    return bundle->tls != NULL;
}

static bool load_http(struct bundle *bundle, struct fault *fault)
{
    const struct config *config = bundle->config;
    if (*config->outbound_ca_file && access(config->outbound_ca_file, R_OK) != 0)
        return fault_set(fault, FAULT_ARGUMENT, "outbound_ca_file: cannot read %s: %s", config->outbound_ca_file,
                         strerror(errno));
    for (size_t i = 0; i < config->http_tls_count; i++)
        if (!tls_certificates_add(&bundle->http_tls, config->http_tls[i].cert_file, config->http_tls[i].key_file,
                                  fault))
            return false;
    for (size_t i = 0; i < config->tenant_count; i++)
        host_table_add(&bundle->hosts, config->tenants[i].name, config->tenants[i].settings.hosts);
    return host_table_seal(&bundle->hosts, fault);
}

static bool load_files(struct bundle *bundle, struct fault *fault)
{
    const struct config *config = bundle->config;
    if (!load_tls(bundle, fault) || !spec_check_plugins(&config->defaults, fault))
        return false;
    if (!load_http(bundle, fault))
        return false;
    if (!secrets_read_tokens(config->operator_token_file, ROLE_OPERATOR, "", &bundle->tokens, fault))
        return false;
    if (!secrets_read_tokens(config->calls_token_file, ROLE_CALLS, "", &bundle->tokens, fault))
        return false;
    return load_tenants(bundle, fault);
}

struct bundle *bundle_load(struct config *config, struct fault *fault)
{
    struct bundle *bundle = config ? memory_new(sizeof *bundle, fault) : NULL;
    if (!bundle) {
        config_free(config);
        return NULL;
    }
    bundle->config = config;
    if (load_files(bundle, fault))
        return bundle;
    bundle_free(bundle);
    return NULL;
}

void bundle_spill(struct bundle *bundle, const struct module_cache *cache)
{
    for (size_t i = 0; i < bundle->tenant_count; i++) {
        INDEX_EACH(module, &bundle->tenants[i].modules, struct module_entry)
            module_bytes_spill(module->source, cache);
    }
}

void bundle_free(struct bundle *bundle)
{
    if (!bundle)
        return;
    for (struct bundled_tenant *tenant = bundle->tenants; tenant && tenant < bundle->tenants + bundle->tenant_count;
         tenant++) {
        buffer_free(&tenant->environment);
        module_index_free(&tenant->modules);
        route_index_free(&tenant->routes);
        tenant_release(tenant->newcomer);
    }
    free(bundle->tenants);
    token_index_free(&bundle->tokens);
    tls_context_free(bundle->tls);
    tls_certificates_free(&bundle->http_tls);
    host_table_free(&bundle->hosts);
    config_free(bundle->config);
    free(bundle);
}
