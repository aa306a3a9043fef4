/* status, reload and backup. */
#include "base/clock.h"
#include "client/vmctl/commands.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/saving.h"
#include "client/vmctl/output/text.h"
#include "proto/grpc.h"
#include "proto/message.h"

#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

enum { RETRY_MS = 20 };

/* A daemon's socket accepts connections once it is bound, and their requests are answered once it is ready. */
static void wait_for_socket(struct cli *cli, int64_t patience)
{
    for (int64_t start = clock_now(); clock_now() - start < patience && !cli_try_connect(cli); poll(NULL, 0, RETRY_MS))
        if (cli->status.code != GRPC_UNAVAILABLE)
            return;
}

void command_status(struct cli *cli)
{
    wait_for_socket(cli, (int64_t)cli_quantity(cli, FLAG_WAIT, QUANTITY_DURATION, 0));
    Tenure__V1__GetDaemonRequest request = TENURE__V1__GET_DAEMON_REQUEST__INIT;
    Tenure__V1__Daemon *daemon = cli_call(cli, "GetDaemon", &request.base);
    if (json_handles(cli, &daemon->base))
        return;
    text_line(stdout, "tenured %s, pid %d, up %s%s", daemon->version, daemon->pid,
              figure_duration(daemon->uptime_ns).text, daemon->declared_only ? ", declared_only" : "");
    printf("tenants %u, workers %u, connections %u\n", daemon->tenants, daemon->workers, daemon->connections);
    printf("memory %s of %s\n", figure_size(daemon->memory_bytes).text, figure_size(daemon->memory_budget_bytes).text);
    text_line(stdout, "store %s%s", *daemon->store ? daemon->store : "in memory",
              daemon->store_is_away ? ", away" : "");
    for (size_t i = 0; i < daemon->n_http_addresses; i++)
        text_line(stdout, "serving %s", daemon->http_addresses[i]);
    for (size_t i = 0; i < daemon->n_others; i++) {
        const Tenure__V1__FleetMember *other = daemon->others[i];
        text_line(stdout, "also on %s: tenured %s, pid %d, up %s, seen %s ago", other->host, other->version, other->pid,
                  figure_duration(other->uptime_ns).text, figure_duration(other->silent_ns).text);
    }
}

void command_reload(struct cli *cli)
{
    Tenure__V1__ReloadRequest request = TENURE__V1__RELOAD_REQUEST__INIT;
    Tenure__V1__ReloadResponse *reply = cli_call(cli, "Reload", &request.base);
    if (!json_handles(cli, &reply->base))
        printf("reloaded; declared tenants: %u\n", reply->tenants);
}

/* Replacing a daemon's own database would leave it writing to a deleted file, and its log beside the wrong one. */
static void check_not_in_use(struct cli *cli, const char *path)
{
    char resolved[PATH_MAX];
    if (!realpath(path, resolved))
        return;
    char *ending = strrchr(resolved, '-');
    if (ending && (strcmp(ending, "-wal") == 0 || strcmp(ending, "-shm") == 0))
        *ending = 0;
    if (access(resolved, F_OK) == 0 && access(arena_format(&cli->arena, "%s-wal", resolved), F_OK) == 0)
        cli_fail(cli, "will not replace %s: %s is a database in use, with a log beside it", path, basename(resolved));
}

void command_backup(struct cli *cli)
{
    const char *path = cli_operand(cli, 0);
    bool is_stdout = saving_is_stdout(path);
    if (is_stdout && isatty(STDOUT_FILENO))
        cli_fail_usage(cli, "will not write a database to a terminal");
    if (!is_stdout)
        check_not_in_use(cli, path);
    saving_begin(cli, path, SAVING_PRIVATE);
    Tenure__V1__BackupRequest request = TENURE__V1__BACKUP_REQUEST__INIT;
    cli_subscribe(cli, "Backup", &request.base);
    uint64_t size = 0;
    for (Tenure__V1__BackupChunk *chunk; (chunk = cli_receive(cli)); size += chunk->data.len)
        saving_write(cli, bytes_of_field(chunk->data));
    saving_finish(cli);
    saving_report(cli, path, size);
}
