/* tenured: its command line. */
#include "config/quantity.h"
#include "config/version.h"
#include "daemon/base/log.h"
#include "daemon/bundle/bundle.h"
#include "daemon/lifecycle.h"
#include "daemon/store/import.h"
#include "daemon/store/shared.h"

#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/resource.h>

enum { EXIT_USAGE = 2 };

/* Read by jemalloc. Without a thread of its own, it would keep what a burst has freed until the next burst. */
const char *malloc_conf = "narenas:2,background_thread:true,max_background_threads:1";

static const char usage[] =
    "Usage: tenured [--config FILE] [--check | --import FILE]\n"
    "\n"
    "Runs tenants' WebAssembly modules, each tenant in a sandboxed process, and serves them over gRPC and HTTP.\n"
    "\n"
    "  -c, --config FILE  the configuration, in YAML; without one, tenured listens on a Unix socket\n"
    "                     that vmctl finds by itself, and keeps nothing after it stops\n"
    "      --check        read the configuration and the files that it names, validate its modules, and exit\n"
    "      --import FILE  copy a backup into the empty PostgreSQL database in `store`, and exit\n"
    "      --private FD   serve only the connected socket FD, until it closes (for `vmctl run`)\n"
    "      --set KEY=VALUE  with --private: a setting of the tenant `default`\n"
    "      --http URL     with --private: serve HTTP there too (for `vmctl serve`)\n"
    "  -h, --help         show this help\n"
    "      --version      show the version\n"
    "\n"
    "SIGHUP reloads the configuration. SIGTERM lets running calls end and then stops; a second one stops at once.\n";

struct options {
    const char *config_path, *import_path;
    bool only_checks, has_settings, has_http;
    int private_socket;
    struct settings settings;
    struct http_address http;
};

static _Noreturn void exit_with_usage(const char *problem)
{
    if (problem)
        fprintf(stderr, "tenured: %s\n", problem);
    fputs("Try `tenured --help`.\n", stderr);
    exit(EXIT_USAGE);
}

static int descriptor_of(const char *text)
{
    uint64_t number;
    if (!quantity_parse(QUANTITY_COUNT, text, &number) || number > INT_MAX)
        exit_with_usage("--private takes the number of a descriptor");
    return (int)number;
}

static void take_option(struct options *options, int option)
{
    struct fault fault;
    switch (option) {
    case 'c': options->config_path = optarg; break;
    case 'k': options->only_checks = true; break;
    case 'i': options->import_path = optarg; break;
    case 'p': options->private_socket = descriptor_of(optarg); break;
    case 's':
        options->has_settings = true;
        if (!settings_assign(&options->settings, optarg, &fault))
            exit_with_usage(fault.message);
        break;
    case 'w':
        options->has_http = true;
        if (!address_parse_http(optarg, &options->http, &fault) || options->http.is_secure)
            exit_with_usage("--http takes http://HOST:PORT");
        break;
    case 'h': fputs(usage, stdout); exit(EXIT_SUCCESS);
    case 'v': puts("tenured " TENURE_VERSION); exit(EXIT_SUCCESS);
    default: exit_with_usage(NULL);
    }
}

static struct options parse_options(int argc, char **argv)
{
    static const struct option known[] = {{"config", required_argument, NULL, 'c'},
                                          {"check", no_argument, NULL, 'k'},
                                          {"private", required_argument, NULL, 'p'},
                                          {"set", required_argument, NULL, 's'},
                                          {"http", required_argument, NULL, 'w'},
                                          {"help", no_argument, NULL, 'h'},
                                          {"import", required_argument, NULL, 'i'},
                                          {"version", no_argument, NULL, 'v'},
                                          {0}};
    struct options options = {.private_socket = -1, .settings = settings_default()};
    for (int option; (option = getopt_long(argc, argv, "c:h", known, NULL)) != -1;)
        take_option(&options, option);
    if (optind < argc)
        exit_with_usage("it takes options only; name the configuration with --config FILE");
    if (options.private_socket >= 0 ? options.config_path != NULL : options.has_settings || options.has_http)
        exit_with_usage("--set and --http go with --private, and --config does not");
    if (options.import_path && (!options.config_path || options.only_checks))
        exit_with_usage("--import goes with --config, and not with --check");
    return options;
}

static struct config *load_config(const struct options *options, struct fault *fault)
{
    if (options->config_path)
        return config_load(options->config_path, fault);
    struct config *config = config_default(fault);
    if (!config)
        return NULL;
    config->defaults = options->settings;
    config->http = &options->http;
    config->http_count = options->has_http;
    return config;
}

/* Each worker and each connection takes a descriptor, and the usual soft limit is 1,024. */
static void raise_descriptor_limit(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0)
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){limit.rlim_max, limit.rlim_max});
}

static bool run(const struct options *options, struct fault *fault)
{
    struct bundle *bundle = bundle_load(load_config(options, fault), fault);
    if (!bundle)
        return false;
    raise_descriptor_limit();
    if (options->private_socket < 0)
        log_open();
    bool ok = options->only_checks ? daemon_check(bundle, fault) : daemon_serve(bundle, options->private_socket, fault);
    log_close();
    if (ok && options->only_checks)
        printf("%s is valid\n", options->config_path ? options->config_path : "the default configuration");
    return ok;
}

static bool import_into(const struct config *config, const char *path, struct fault *fault)
{
    if (!*config->store)
        return fault_set(fault, FAULT_ARGUMENT,
                         "--import needs `store`; for `state_dir`, put the backup there as tenure.db");
    struct store *store = shared_open(config->store, config->store_password_file, fault);
    int64_t tenant_count;
    bool ok = store ? import_backup(store, path, &tenant_count, fault) : false;
    store_close(store);
    if (ok)
        printf("imported %s; tenants: %" PRId64 "\n", path, tenant_count);
    return ok;
}

static bool import(const struct options *options, struct fault *fault)
{
    struct config *config = load_config(options, fault);
    bool ok = config ? import_into(config, options->import_path, fault) : false;
    config_free(config);
    return ok;
}

int main(int argc, char **argv)
{
    struct options options = parse_options(argc, argv);
    struct fault fault;
    if (options.import_path ? import(&options, &fault) : run(&options, &fault))
        return EXIT_SUCCESS;
    fprintf(stderr, "tenured: %s\n", fault.message);
    return EXIT_FAILURE;
}
