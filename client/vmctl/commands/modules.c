/* compile and module. */
#include "client/vmctl/commands.h"
#include "client/vmctl/folders.h"
#include "client/vmctl/guest.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/table.h"
#include "client/vmctl/output/text.h"
#include "client/vmctl/pages.h"
#include "config/name.h"
#include "proto/message.h"

static const char *short_digest(struct cli *cli, const char *digest)
{
    return arena_format(&cli->arena, "%.12s", digest);
}

void command_compile(struct cli *cli)
{
    const char *path = cli_operand(cli, 0);
    char *given = cli_flag(cli, FLAG_NAME), *name = given ? given : guest_name_of_file(cli, path);
    struct fault fault;
    if (!name_check("module", name, &fault))
        cli_fail_usage(cli, "%s%s", fault.message, given ? "" : "; choose one with --name");
    folders_list(cli);
    Tenure__V1__CompileResponse *reply = guest_upload(cli, guest_open_file(cli, path), path, name, true);
    if (!json_handles(cli, &reply->base))
        text_line(stdout, "compiled %s: %s, sha256 %s", reply->name, figure_size(reply->size_bytes).text,
                  reply->digest);
}

void command_module_list(struct cli *cli)
{
    Tenure__V1__ListModulesRequest request = TENURE__V1__LIST_MODULES_REQUEST__INIT;
    Tenure__V1__ListModulesResponse *reply = pages_read_all(cli, "ListModules", &request.base);
    if (json_handles(cli, &reply->base))
        return;
    struct table table = TABLE_OPEN(&cli->arena, "NAME", ">SIZE", "DIGEST", "CREATED", "DECLARED");
    for (size_t i = 0; i < reply->n_modules; i++) {
        const Tenure__V1__Module *module = reply->modules[i];
        TABLE_ROW(&table, module->name, figure_size(module->size_bytes).text, short_digest(cli, module->digest),
                  figure_date(module->created_unix_ms).text, module->declared ? "yes" : "no");
    }
    table_print(&table);
}

static void print_externals(struct cli *cli, const char *heading, Tenure__V1__External *const *externals, size_t count)
{
    if (!count)
        return;
    struct table table = TABLE_OPEN(&cli->arena, heading, "KIND", "TYPE");
    for (size_t i = 0; i < count; i++) {
        const Tenure__V1__External *each = externals[i];
        TABLE_ROW(&table, arena_format(&cli->arena, "%s%s%s", each->module, *each->module ? "." : "", each->name),
                  each->kind, each->type);
    }
    putchar('\n');
    table_print(&table);
}

static void print_functions(struct cli *cli, const Tenure__V1__ModuleDetails *module)
{
    struct table table = TABLE_OPEN(&cli->arena, ">INDEX", "TIER", ">WASM", ">CODE", "FUNCTION");
    size_t hidden = 0;
    for (size_t i = 0; i < module->n_functions; i++) {
        const Tenure__V1__FunctionDetails *function = module->functions[i];
        if (function->code_bytes || cli_flag(cli, FLAG_ALL))
            TABLE_ROW(&table, figure_number(function->index).text, function->tier,
                      figure_number(function->wasm_bytes).text, figure_number(function->code_bytes).text,
                      function->name);
        else
            hidden++;
    }
    if (hidden < module->n_functions) {
        putchar('\n');
        table_print(&table);
    }
    if (hidden)
        printf("\nNot compiled so far: %zu of %zu functions. --all lists them.\n", hidden, module->n_functions);
}

void command_module_show(struct cli *cli)
{
    Tenure__V1__GetModuleRequest request = TENURE__V1__GET_MODULE_REQUEST__INIT;
    request.name = cli_operand(cli, 0);
    Tenure__V1__ModuleDetails *module = pages_read_all(cli, "GetModule", &request.base);
    if (json_handles(cli, &module->base))
        return;
    text_line(stdout, "%s, sha256 %s", module->name, module->digest);
    print_externals(cli, "IMPORT", module->imports, module->n_imports);
    print_externals(cli, "EXPORT", module->exports, module->n_exports);
    print_functions(cli, module);
}

void command_module_delete(struct cli *cli)
{
    Tenure__V1__DeleteModuleRequest request = TENURE__V1__DELETE_MODULE_REQUEST__INIT;
    request.name = cli_operand(cli, 0);
    if (!json_handles(cli, cli_call(cli, "DeleteModule", &request.base)))
        text_line(stdout, "deleted module %s", request.name);
}
