/* module history, rollback and download. */
#include "client/vmctl/commands.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/saving.h"
#include "client/vmctl/output/table.h"
#include "client/vmctl/output/text.h"
#include "config/name.h"
#include "proto/message.h"

#include <unistd.h>

void command_module_history(struct cli *cli)
{
    Tenure__V1__ListModuleVersionsRequest request = TENURE__V1__LIST_MODULE_VERSIONS_REQUEST__INIT;
    request.name = cli_operand(cli, 0);
    Tenure__V1__ListModuleVersionsResponse *reply = cli_call(cli, "ListModuleVersions", &request.base);
    if (json_handles(cli, &reply->base))
        return;
    struct table table = TABLE_OPEN(&cli->arena, "DIGEST", ">SIZE", "CREATED", ">INSTANCES", "CURRENT");
    for (size_t i = 0; i < reply->n_versions; i++) {
        const Tenure__V1__ModuleVersion *version = reply->versions[i];
        TABLE_ROW(&table, arena_format(&cli->arena, "%.12s", version->digest), figure_size(version->size_bytes).text,
                  figure_date(version->created_unix_ms).text, figure_number(version->instances).text,
                  version->current ? "yes" : "no");
    }
    table_print(&table);
}

void command_module_rollback(struct cli *cli)
{
    Tenure__V1__ModuleVersionRequest request = TENURE__V1__MODULE_VERSION_REQUEST__INIT;
    request.name = cli_operand(cli, 0);
    request.digest = cli_operand(cli, 1);
    Tenure__V1__CompileResponse *reply = cli_call(cli, "RollbackModule", &request.base);
    if (!json_handles(cli, &reply->base))
        text_line(stdout, "rolled %s back to sha256 %s", reply->name, reply->digest);
}

/* With the digest in its name, the file replaces none that has other contents. */
static const char *default_path(struct cli *cli, const char *name, const Tenure__V1__ModuleChunk *first)
{
    bool is_binary = first->source.len && first->source.data[0] == 0;
    char *stem = arena_format(&cli->arena, "%.40s-%.12s", name, first->digest);
    if (!name_is_valid(stem))
        cli_fail(cli, "DownloadModule: the reply has no valid digest");
    return arena_format(&cli->arena, "%s.%s", stem, is_binary ? "wasm" : "wat");
}

void command_module_download(struct cli *cli)
{
    Tenure__V1__ModuleVersionRequest request = TENURE__V1__MODULE_VERSION_REQUEST__INIT;
    request.name = cli_operand(cli, 0);
    if (cli_flag(cli, FLAG_DIGEST))
        request.digest = cli_flag(cli, FLAG_DIGEST);
    const char *path = cli_operand(cli, 1);
    if (saving_is_stdout(path) && isatty(STDOUT_FILENO))
        cli_fail_usage(cli, "will not write a module to a terminal");
    cli_subscribe(cli, "DownloadModule", &request.base);
    Tenure__V1__ModuleChunk *chunk = cli_receive(cli);
    if (!chunk)
        cli_fail(cli, "DownloadModule: expected a reply");
    if (!*path)
        path = default_path(cli, request.name, chunk);
    saving_begin(cli, path, SAVING_ORDINARY);
    uint64_t size = 0, files_size = 0;
    for (; chunk; chunk = cli_receive(cli)) {
        saving_write(cli, bytes_of_field(chunk->source));
        size += chunk->source.len;
        files_size += chunk->files.len;
    }
    saving_finish(cli);
    if (files_size && !cli->wants_json)
        text_line(stderr, "vmctl: the module's folders, %s, are not in the file", figure_size(files_size).text);
    saving_report(cli, path, size);
}
