/* instance. */
#include "client/vmctl/commands.h"
#include "client/vmctl/guest.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/memory_use.h"
#include "client/vmctl/output/saving.h"
#include "client/vmctl/output/table.h"
#include "client/vmctl/output/text.h"
#include "client/vmctl/pages.h"
#include "proto/message.h"

#include <unistd.h>

static void print_new_instance(struct cli *cli, Tenure__V1__CreateInstanceResponse *reply)
{
    if (json_handles(cli, &reply->base))
        return;
    text_print_lines(stderr, "", bytes_of_field(reply->stderr));
    text_line(stdout, "%s", reply->instance_id);
}

void command_instance_create(struct cli *cli)
{
    Tenure__V1__CreateInstanceRequest request = TENURE__V1__CREATE_INSTANCE_REQUEST__INIT;
    request.name = cli_operand(cli, 0);
    request.module = cli_operand(cli, 1);
    request.argv = cli->trailing.items;
    request.n_argv = cli->trailing.count;
    request.idle_timeout_ms = cli_milliseconds(cli, FLAG_IDLE_TIMEOUT, 0);
    request.volatile_ = cli_flag(cli, FLAG_VOLATILE) != NULL;
    guest_add_environment(cli, &request.base);
    print_new_instance(cli, cli_call(cli, "CreateInstance", &request.base));
}

void command_instance_list(struct cli *cli)
{
    Tenure__V1__ListInstancesRequest request = TENURE__V1__LIST_INSTANCES_REQUEST__INIT;
    Tenure__V1__ListInstancesResponse *reply = pages_read_all(cli, "ListInstances", &request.base);
    if (json_handles(cli, &reply->base))
        return;
    struct table table =
        TABLE_OPEN(&cli->arena, "NAME", "MODULE", "DIGEST", ">CALLS", ">MEMORY", ">STORED", "CREATED", "STATE");
    for (size_t i = 0; i < reply->n_instances; i++) {
        const Tenure__V1__Instance *instance = reply->instances[i];
        TABLE_ROW(&table, instance->name, instance->module, arena_format(&cli->arena, "%.12s", instance->digest),
                  figure_number(instance->calls).text,
                  instance->in_memory ? figure_size(instance->memory_bytes).text : "-",
                  instance->volatile_ ? "volatile" : figure_size(instance->state_bytes).text,
                  figure_date(instance->created_unix_ms).text,
                  *instance->stopped ? arena_format(&cli->arena, "stopped: %s", instance->stopped) : "ready");
    }
    table_print(&table);
    memory_use_print(&cli->arena, reply->memory);
}

void command_instance_delete(struct cli *cli)
{
    Tenure__V1__DeleteInstanceRequest request = TENURE__V1__DELETE_INSTANCE_REQUEST__INIT;
    request.name = cli_operand(cli, 0);
    if (!json_handles(cli, cli_call(cli, "DeleteInstance", &request.base)))
        text_line(stdout, "deleted instance %s", request.name);
}

/* Leaves a failure in cli->status. */
static bool try_upgrade(struct cli *cli, char *name)
{
    Tenure__V1__UpgradeInstanceRequest request = TENURE__V1__UPGRADE_INSTANCE_REQUEST__INIT;
    request.name = name;
    Tenure__V1__CreateInstanceResponse *reply = cli_try_call(cli, "UpgradeInstance", &request.base);
    if (reply && !json_handles(cli, &reply->base)) {
        text_print_lines(stderr, "", bytes_of_field(reply->stderr));
        text_line(stdout, "upgraded instance %s: sha256 %s", name, reply->digest);
    }
    return reply != NULL;
}

static const char *current_digest(struct cli *cli, const char *module)
{
    Tenure__V1__ListModulesRequest request = TENURE__V1__LIST_MODULES_REQUEST__INIT;
    const Tenure__V1__ListModulesResponse *reply = pages_read_all(cli, "ListModules", &request.base);
    for (size_t i = 0; i < reply->n_modules; i++)
        if (strcmp(reply->modules[i]->name, module) == 0)
            return arena_format(&cli->arena, "%s", reply->modules[i]->digest);
    cli_fail(cli, "there is no module \"%s\"", module);
}

static word_list outdated_instances(struct cli *cli, const char *module)
{
    const char *digest = current_digest(cli, module);
    Tenure__V1__ListInstancesRequest request = TENURE__V1__LIST_INSTANCES_REQUEST__INIT;
    const Tenure__V1__ListInstancesResponse *reply = pages_read_all(cli, "ListInstances", &request.base);
    word_list names = {0};
    for (size_t i = 0; i < reply->n_instances; i++) {
        const Tenure__V1__Instance *instance = reply->instances[i];
        bool is_outdated = strcmp(instance->module, module) == 0 && strcmp(instance->digest, digest) != 0;
        if (is_outdated && !instance->volatile_ && !*instance->stopped)
            VECTOR_PUSH(&cli->arena, &names, arena_format(&cli->arena, "%s", instance->name));
    }
    return names;
}

static void upgrade_all(struct cli *cli, const char *module)
{
    word_list names = outdated_instances(cli, module);
    uint32_t failures = 0;
    VECTOR_EACH(name, &names) {
        cli->subject = *name;
        if (try_upgrade(cli, *name))
            continue;
        /* Without a fault it is the connection or the token that has failed, and would for all the rest. */
        if (!cli->status.fault)
            cli_check_status(cli);
        cli_report_status(cli);
        failures++;
    }
    if (failures)
        cli_fail(cli, "%u of %u instances were not upgraded", failures, names.count);
    if (!names.count && !cli->wants_json)
        text_line(stdout, "no instance of %s needs an upgrade", module);
}

void command_instance_upgrade(struct cli *cli)
{
    const char *module = cli_flag(cli, FLAG_MODULE);
    if (cli->operands.count != (module ? 0 : 1))
        cli_fail_usage(cli, "expected: vmctl instance upgrade NAME, or --module MODULE");
    if (module)
        upgrade_all(cli, module);
    else if (!try_upgrade(cli, cli_operand(cli, 0)))
        cli_check_status(cli);
}

void command_instance_export(struct cli *cli)
{
    Tenure__V1__ExportInstanceRequest request = TENURE__V1__EXPORT_INSTANCE_REQUEST__INIT;
    request.name = cli_operand(cli, 0);
    const char *path = cli_operand(cli, 1);
    if (saving_is_stdout(path) && isatty(STDOUT_FILENO))
        cli_fail_usage(cli, "will not write an instance to a terminal");
    saving_begin(cli, path, SAVING_PRIVATE);
    cli_subscribe(cli, "ExportInstance", &request.base);
    uint64_t size = 0;
    for (Tenure__V1__InstanceChunk *chunk; (chunk = cli_receive(cli)); size += chunk->data.len)
        saving_write(cli, bytes_of_field(chunk->data));
    saving_finish(cli);
    saving_report(cli, path, size);
}

void command_instance_import(struct cli *cli)
{
    Tenure__V1__InstanceChunk first = TENURE__V1__INSTANCE_CHUNK__INIT, piece = first;
    const char *path = cli_operand(cli, 1);
    int fd = guest_open_file(cli, path);
    first.name = cli_operand(cli, 0);
    cli_open_stream(cli, "ImportInstance");
    tenure_stream_send(cli->stream, &first.base);
    while (tenure_stream_wait(cli->stream, fd) == TENURE_READY_TO_SEND)
        guest_forward_piece(cli, fd, path, &piece.base, &piece.data);
    if (!cli_receive(cli) || cli_receive(cli))
        cli_fail(cli, "ImportInstance: expected exactly one reply");
    print_new_instance(cli, cli->reply);
}
