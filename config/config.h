/* The daemon's configuration: its own options, the defaults for tenants, and the tenants that the file declares. */
#pragma once

#include "base/arena.h"
#include "config/address.h"
#include "config/settings.h"

/* Field, key, type, default, range, help. Text that is not set is empty. */
#define DAEMON_OPTIONS(X)                                                                                        \
    X(state_dir, "state_dir", PATH, "", OPTION_ANY,                                                              \
      "Where tenants, tokens and modules are kept. Without it nothing outlasts the daemon.")                     \
    X(store, "store", TEXT, "", OPTION_ANY,                                                                      \
      "A postgresql:// URL, in place of `state_dir`. Daemons that share the database are one service.")          \
    X(store_password_file, "store_password_file", PATH, "", OPTION_ANY, "The database's password, on one line.") \
    X(store_grace, "store_grace", DURATION, "30s", OPTION_RANGE(NS_PER_SECOND, SETTINGS_DAY),                    \
      "How long calls that need no state go on while the database is away.")                                     \
    X(declared_only, "declared_only", FLAG, "false", OPTION_ANY,                                                 \
      "Refuses the RPCs that would make this node differ from others with the same file.")                       \
    X(tls_cert_file, "tls.cert_file", PATH, "", OPTION_ANY,                                                      \
      "The certificate chain, in PEM. With it, TCP listeners speak TLS.")                                        \
    X(tls_key_file, "tls.key_file", PATH, "", OPTION_ANY, "The certificate's private key, in PEM.")              \
    X(tls_client_ca_file, "tls.client_ca_file", PATH, "", OPTION_ANY,                                            \
      "With it, TLS clients must show a certificate that one of these authorities signed.")                      \
    X(operator_token_file, "operator_token_file", PATH, "", OPTION_ANY, "Operators' tokens, one a line.")        \
    X(calls_token_file, "calls_token_file", PATH, "", OPTION_ANY,                                                \
      "Tokens that may call any tenant and do nothing else, one a line.")                                        \
    X(memory_budget, "memory_budget", SIZE, "none", OPTION_RANGE_OR_NONE(16 * MIB, GIB * 1024 * 1024),           \
      "The memory that all workers together may have in use. With none set, 80% of the host's or the cgroup's.") \
    X(drain_timeout, "drain_timeout", DURATION, "30s", OPTION_RANGE(0, SETTINGS_DAY),                            \
      "How long running calls may go on after SIGTERM.")                                                         \
    X(stall_timeout, "stall_timeout", DURATION, "1m", OPTION_RANGE_OR_NONE(NS_PER_SECOND, SETTINGS_DAY),         \
      "How long a client may leave a request half sent, or a reply unread.")                                     \
    X(max_connections, "max_connections", COUNT, "4096", OPTION_RANGE(1, 1000000),                               \
      "Clients' connections, once they have shown a token.")                                                     \
    X(max_streams, "max_streams", COUNT, "256", OPTION_RANGE(1, 100000), "Calls in flight on one connection.")   \
    X(max_tenants, "max_tenants", COUNT, "10000", OPTION_RANGE(1, 1000000), "Tenants, declared ones included.")  \
    X(trusted_proxies, "trusted_proxies", ITEMS, "", OPTION_EACH(ip_is_network, IP_NETWORKS_NOUN),               \
      "The peers of HTTP listeners whose X-Forwarded-For and X-Forwarded-Proto are believed.")                   \
    X(http_header_timeout, "http_header_timeout", DURATION, "10s", OPTION_RANGE(NS_PER_SECOND, SETTINGS_DAY),    \
      "How long an HTTP client may take to begin its first request, and to send the head of any.")               \
    X(http_idle_timeout, "http_idle_timeout", DURATION, "75s", OPTION_RANGE(NS_PER_SECOND, SETTINGS_DAY),        \
      "How long an HTTP connection is kept between requests.")                                                   \
    X(http_max_connections, "http_max_connections", COUNT, "10000", OPTION_RANGE(1, 1000000),                    \
      "HTTP clients' connections. They also get no more than half of the daemon's descriptors.")                 \
    X(outbound_ca_file, "outbound_ca_file", PATH, "", OPTION_ANY,                                                \
      "Authorities that outbound requests trust beside the system's, in PEM.")                                   \
    X(outbound_resolvers, "outbound_resolvers", ITEMS, "",                                                       \
      OPTION_EACH(host_is_address, "addresses such as 10.0.0.2 or [::1]:5353"),                                  \
      "The DNS servers for outbound requests. With none set, the system's.")

struct declared_folder {
    const char *guest_path, *host_path;
};

struct declared_module {
    const char *name;
    const char *path;
    struct declared_folder *folders;
    size_t folder_count;
};

struct declared_route {
    const char *prefix; /* In normal form. */
    const char *module;
};

struct declared_certificate {
    const char *cert_file, *key_file;
};

/* Paths are absolute, and NULL when not set. Loading does not open them. */
struct declared_tenant {
    const char *name;
    struct settings settings; /* With `defaults` beneath the tenant's own. */
    const char *token_file, *calls_token_file, *env_file;
    struct declared_module *modules;
    size_t module_count;
    struct declared_route *routes;
    size_t route_count;
};

struct config {
    const char *path; /* Absolute, or NULL without a file. */
#define X(field, key, type, default_text, range, help) OPTION_FIELD_##type(field);
    DAEMON_OPTIONS(X)
#undef X
    struct address *listen; /* With none, the daemon listens on address_default(). */
    size_t listen_count;
    struct address *metrics; /* NULL when off. */
    const struct http_address *http;
    size_t http_count;
    struct declared_certificate *http_tls;
    size_t http_tls_count;
    struct settings defaults;
    struct declared_tenant *tenants; /* In the file's order. With none, the tenant "default" exists. */
    size_t tenant_count;
    struct arena arena;
};

extern const struct option_table config_options_table;

/* Both return a config for config_free, or NULL with *fault filled in ("FILE:LINE: cause"). Safe on any thread.
 * Loading checks that TLS has both its files, and that listeners beyond loopback have TLS. */
struct config *config_default(struct fault *fault);
struct config *config_load(const char *path, struct fault *fault);

/* As config_load, for text in hand. `path` is absolute. */
struct config *config_parse(struct bytes text, const char *path, struct fault *fault);

void config_free(struct config *config);
