/* run, serve and exec. */
#include "client/vmctl/commands.h"
#include "client/vmctl/folders.h"
#include "client/vmctl/guest.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/stats.h"
#include "client/vmctl/output/text.h"
#include "client/vmctl/private_daemon.h"
#include "client/vmctl/settings.h"
#include "config/address.h"
#include "config/name.h"

/* One's own program on one's own machine gets far more room than a tenant. */
static word_list settings_of_run(struct cli *cli)
{
    static char *const generous[] = {"timeout=none", "max_module_size=1GiB", "max_message=1GiB"};
    word_list settings = {0}, given = settings_from_flags(cli);
    VECTOR_PUSH(&cli->arena, &settings,
                arena_format(&cli->arena, "memory=%zuMiB", (size_t)(align_up(4 * GIB + cli->folders.size, MIB) / MIB)));
    for (size_t i = 0; i < COUNT_OF(generous); i++)
        VECTOR_PUSH(&cli->arena, &settings, generous[i]);
    VECTOR_EACH(setting, &given)
        VECTOR_PUSH(&cli->arena, &settings, *setting);
    return settings;
}

/* Keeps the status of the guest's call, which is what the command ends with. */
static void report_stats(struct cli *cli)
{
    Tenure__V1__GetGcStatsRequest request = TENURE__V1__GET_GC_STATS_REQUEST__INIT;
    struct tenure_status status = {0};
    Tenure__V1__GcStats *stats = tenure_call(cli->client, "GetGcStats", &request.base, cli->timeout_ms, &status);
    if (stats && !json_handles(cli, &stats->base))
        stats_print(stderr, stats);
    tenure_free(stats);
    tenure_status_clear(&status);
}

static char *module_name_for(struct cli *cli, const char *path)
{
    char *name = guest_name_of_file(cli, path);
    return name_is_valid(name) ? name : "main";
}

void command_run(struct cli *cli)
{
    const char *path = cli_operand(cli, 0);
    VECTOR_EACH(word, &cli->trailing)
        VECTOR_PUSH(&cli->arena, &cli->operands, *word);
    Tenure__V1__ExecuteRequest request = TENURE__V1__EXECUTE_REQUEST__INIT;
    request.module = module_name_for(cli, path);
    if (cli_flag(cli, FLAG_INVOKE)) {
        request.function = cli_flag(cli, FLAG_INVOKE);
        guest_add_arguments(cli, &request, cli->operands.items + 1, cli->operands.count - 1);
    } else {
        request.argv = cli->operands.items + 1;
        request.n_argv = cli->operands.count - 1;
    }
    guest_add_environment(cli, &request.base);
    folders_list(cli);
    word_list settings = settings_of_run(cli);

    int fd = guest_open_file(cli, path);
    private_daemon_start(cli, &settings, NULL);
    guest_upload(cli, fd, path, request.module, false);
    guest_call(cli, &request);
    if (cli_flag(cli, FLAG_STATS))
        report_stats(cli);
    cli_check_status(cli);
}

static char *url_to_serve(struct cli *cli)
{
    const char *given = cli_flag(cli, FLAG_LISTEN);
    char *url = arena_format(&cli->arena, "http://%s", given ? given : "127.0.0.1:8080");
    struct fault fault;
    if (!address_parse_http(url, &(struct http_address){0}, &fault))
        cli_fail_usage(cli, "--listen: expected HOST:PORT, not \"%s\"", given);
    return url;
}

static void set_variables(struct cli *cli, const Tenure__V1__ExecuteRequest *given)
{
    for (size_t i = 0; i < given->n_env; i++) {
        Tenure__V1__SetVariableRequest request = TENURE__V1__SET_VARIABLE_REQUEST__INIT;
        request.name = given->env[i]->key;
        request.value = given->env[i]->value;
        cli_call(cli, "SetVariable", &request.base);
    }
}

void command_serve(struct cli *cli)
{
    const char *path = cli_operand(cli, 0);
    Tenure__V1__AddRouteRequest route = TENURE__V1__ADD_ROUTE_REQUEST__INIT;
    route.prefix = "/";
    route.module = module_name_for(cli, path);
    char *url = url_to_serve(cli);
    Tenure__V1__ExecuteRequest environment = TENURE__V1__EXECUTE_REQUEST__INIT;
    guest_add_environment(cli, &environment.base);
    folders_list(cli);
    word_list settings = settings_of_run(cli);
    VECTOR_PUSH(&cli->arena, &settings, "hosts=*");

    int fd = guest_open_file(cli, path);
    private_daemon_start(cli, &settings, url);
    set_variables(cli, &environment);
    guest_upload(cli, fd, path, route.module, true);
    cli_call(cli, "AddRoute", &route.base);
    Tenure__V1__GetDaemonRequest request = TENURE__V1__GET_DAEMON_REQUEST__INIT;
    const Tenure__V1__Daemon *daemon = cli_call(cli, "GetDaemon", &request.base);
    for (size_t i = 0; i < daemon->n_http_addresses; i++)
        text_line(stderr, "serving %s at %s", route.module, daemon->http_addresses[i]);
    VECTOR_PUSH(&cli->arena, &cli->flags[FLAG_FOLLOW], "");
    command_logs(cli);
}

void command_exec(struct cli *cli)
{
    Tenure__V1__ExecuteRequest request = TENURE__V1__EXECUTE_REQUEST__INIT;
    char *instance = cli_flag(cli, FLAG_INSTANCE), *instance_id = cli_flag(cli, FLAG_INSTANCE_ID);
    char *key = cli_flag(cli, FLAG_IDEMPOTENCY_KEY);
    if (cli->operands.count == 0)
        cli_fail_usage(cli, "expected: vmctl exec %s",
                       instance ? "--instance NAME FUNCTION [ARG...]" : cli->command->operands);
    if (instance_id && !instance)
        cli_fail_usage(cli, "--instance-id needs --instance");
    if (!instance && (cli_flag(cli, FLAG_CREATE) || key))
        cli_fail_usage(cli, "--%s needs --instance", key ? "idempotency-key" : "create");
    if (instance && cli_flag(cli, FLAG_DIR))
        cli_fail_usage(cli, "--dir is for a fresh instance; a named one has the folders of its module");
    uint32_t next = 0;
    if (instance)
        request.instance = instance;
    if (!instance || cli_flag(cli, FLAG_CREATE))
        request.module = cli_operand(cli, next++);
    if (key)
        request.idempotency_key = key;
    if (instance_id)
        request.instance_id = instance_id;
    request.function = cli_operand(cli, next++);
    if (next < cli->operands.count)
        guest_add_arguments(cli, &request, cli->operands.items + next, cli->operands.count - next);
    request.argv = cli->trailing.items;
    request.n_argv = cli->trailing.count;
    guest_add_environment(cli, &request.base);
    folders_list(cli);
    guest_call(cli, &request);
    cli_check_status(cli);
}
