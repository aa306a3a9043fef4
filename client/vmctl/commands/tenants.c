/* tenant, limits, token and call. */
#include "client/vmctl/arguments.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/table.h"
#include "client/vmctl/output/text.h"
#include "client/vmctl/pages.h"
#include "client/vmctl/settings.h"
#include "config/name.h"
#include "config/settings.h"
#include "proto/message.h"

static void add_settings(struct cli *cli, ProtobufCMessage *request)
{
    word_list pairs = settings_from_flags(cli);
    VECTOR_EACH(pair, &pairs) {
        char *value, *key = arguments_split_pair(cli, *pair, &value);
        *(char **)message_map_add(&cli->arena, request, "settings", key) = value;
    }
}

static void change_tenant(struct cli *cli, const char *method, const ProtobufCMessage *request, const char *done)
{
    if (!json_handles(cli, cli_call(cli, method, request)))
        text_line(stdout, "%s tenant %s", done, cli_operand(cli, 0));
}

void command_tenant_create(struct cli *cli)
{
    Tenure__V1__CreateTenantRequest request = TENURE__V1__CREATE_TENANT_REQUEST__INIT;
    request.name = cli_operand(cli, 0);
    add_settings(cli, &request.base);
    change_tenant(cli, "CreateTenant", &request.base, "created");
}

void command_tenant_update(struct cli *cli)
{
    Tenure__V1__UpdateTenantRequest request = TENURE__V1__UPDATE_TENANT_REQUEST__INIT;
    request.name = cli_operand(cli, 0);
    request.unset = cli->flags[FLAG_UNSET].items;
    request.n_unset = cli->flags[FLAG_UNSET].count;
    add_settings(cli, &request.base);
    change_tenant(cli, "UpdateTenant", &request.base, "updated");
}

static void change_named_tenant(struct cli *cli, const char *method, const char *done)
{
    Tenure__V1__TenantRequest request = TENURE__V1__TENANT_REQUEST__INIT;
    request.name = cli_operand(cli, 0);
    change_tenant(cli, method, &request.base, done);
}

void command_tenant_delete(struct cli *cli)
{
    change_named_tenant(cli, "DeleteTenant", "deleted");
}

void command_tenant_suspend(struct cli *cli)
{
    change_named_tenant(cli, "SuspendTenant", "suspended");
}

void command_tenant_resume(struct cli *cli)
{
    change_named_tenant(cli, "ResumeTenant", "resumed");
}

static const char *setting_of(const Tenure__V1__Tenant *tenant, const char *key)
{
    for (size_t i = 0; i < tenant->n_settings; i++)
        if (strcmp(tenant->settings[i]->key, key) == 0)
            return tenant->settings[i]->value;
    return "";
}

static void print_tenants(struct cli *cli, const Tenure__V1__ListTenantsResponse *list)
{
    struct table table =
        TABLE_OPEN(&cli->arena, "NAME", "STATE", ">MEMORY", ">MODULES", ">INSTANCES", ">CALLS", ">PID", "DECLARED");
    for (size_t i = 0; i < list->n_tenants; i++) {
        const Tenure__V1__Tenant *tenant = list->tenants[i];
        struct figure pid = figure_number(tenant->worker_pid);
        TABLE_ROW(&table, tenant->name, tenant->state, setting_of(tenant, "memory"),
                  figure_number(tenant->modules).text, figure_number(tenant->instances).text,
                  figure_number(tenant->calls).text, tenant->worker_pid ? pid.text : "",
                  tenant->declared ? "yes" : "no");
    }
    table_print(&table);
}

void command_tenant_list(struct cli *cli)
{
    Tenure__V1__ListTenantsRequest request = TENURE__V1__LIST_TENANTS_REQUEST__INIT;
    Tenure__V1__ListTenantsResponse *reply = pages_read_all(cli, "ListTenants", &request.base);
    if (!json_handles(cli, &reply->base))
        print_tenants(cli, reply);
}

void command_tenant_show(struct cli *cli)
{
    Tenure__V1__ListTenantsRequest request = TENURE__V1__LIST_TENANTS_REQUEST__INIT;
    request.name = cli_operand(cli, 0);
    struct fault fault;
    if (!name_check("tenant", request.name, &fault))
        cli_fail_usage(cli, "%s", fault.message);
    Tenure__V1__ListTenantsResponse *reply = pages_read_all(cli, "ListTenants", &request.base);
    if (reply->n_tenants != 1)
        cli_fail(cli, "no tenant is named %s", request.name);
    const Tenure__V1__Tenant *tenant = reply->tenants[0];
    if (json_handles(cli, &tenant->base))
        return;
    print_tenants(cli, reply);
    struct table table = TABLE_OPEN(&cli->arena, "SETTING", "VALUE");
    for (size_t i = 0; i < tenant->n_settings; i++)
        TABLE_ROW(&table, tenant->settings[i]->key, tenant->settings[i]->value);
    putchar('\n');
    table_print(&table);
}

static struct figure use_of(const Tenure__V1__Limits *limits, const char *key)
{
    const struct option_row *row = options_find(&settings_table, key, &(struct fault){0});
    for (size_t i = 0; i < limits->n_used; i++) {
        uint64_t used = limits->used[i]->value;
        if (strcmp(limits->used[i]->key, key) == 0)
            return row && row->type == OPTION_SIZE ? figure_size((double)used) : figure_number(used);
    }
    return (struct figure){""};
}

void command_limits(struct cli *cli)
{
    Tenure__V1__GetLimitsRequest request = TENURE__V1__GET_LIMITS_REQUEST__INIT;
    const Tenure__V1__Limits *limits = cli_call(cli, "GetLimits", &request.base);
    if (json_handles(cli, &limits->base))
        return;
    struct table table = TABLE_OPEN(&cli->arena, "SETTING", ">USED", "VALUE");
    for (size_t i = 0; i < limits->n_settings; i++) {
        const char *key = limits->settings[i]->key;
        TABLE_ROW(&table, key, use_of(limits, key).text, limits->settings[i]->value);
    }
    table_print(&table);
}

void command_token_create(struct cli *cli)
{
    Tenure__V1__CreateTokenRequest request = TENURE__V1__CREATE_TOKEN_REQUEST__INIT;
    request.tenant = cli_operand(cli, 0);
    request.calls_only = cli_flag(cli, FLAG_CALLS_ONLY) != NULL;
    request.all_tenants = cli_flag(cli, FLAG_ALL_TENANTS) != NULL;
    request.operator_ = cli_flag(cli, FLAG_OPERATOR) != NULL;
    if (cli_flag(cli, FLAG_NOTE))
        request.note = cli_flag(cli, FLAG_NOTE);
    request.lifetime_ms = cli_milliseconds(cli, FLAG_EXPIRES_IN, 0);
    if (cli_flag(cli, FLAG_EXPIRES_IN) && !request.lifetime_ms)
        cli_fail_usage(cli, "--expires-in: expected a duration above 0; leave it out for a token that never expires");
    if (cli->operands.count + request.all_tenants + request.operator_ != 1)
        cli_fail_usage(cli, "give exactly one of TENANT, --all-tenants and --operator");
    Tenure__V1__CreateTokenResponse *reply = cli_call(cli, "CreateToken", &request.base);
    if (!json_handles(cli, &reply->base))
        text_line(stdout, "%s", reply->secret);
}

/* Lists cover every tenant unless the command line itself names one. */
static char *tenant_filter(const struct cli *cli)
{
    return cli->operands.count == 0 && cli->flags[FLAG_TENANT].count ? cli_flag(cli, FLAG_TENANT) : cli_operand(cli, 0);
}

void command_token_list(struct cli *cli)
{
    Tenure__V1__ListTokensRequest request = TENURE__V1__LIST_TOKENS_REQUEST__INIT;
    request.tenant = tenant_filter(cli);
    Tenure__V1__ListTokensResponse *reply = pages_read_all(cli, "ListTokens", &request.base);
    if (json_handles(cli, &reply->base))
        return;
    struct table table = TABLE_OPEN(&cli->arena, "ID", "TENANT", "ROLE", "CREATED", "EXPIRES", "DECLARED", "NOTE");
    for (size_t i = 0; i < reply->n_tokens; i++) {
        const Tenure__V1__Token *token = reply->tokens[i];
        TABLE_ROW(&table, token->id, *token->tenant ? token->tenant : "*", token->role,
                  figure_date(token->created_unix_ms).text, figure_date(token->expires_unix_ms).text,
                  token->declared ? "yes" : "no", token->note);
    }
    table_print(&table);
}

void command_token_revoke(struct cli *cli)
{
    Tenure__V1__RevokeTokenRequest request = TENURE__V1__REVOKE_TOKEN_REQUEST__INIT;
    request.id = cli_operand(cli, 0);
    if (!json_handles(cli, cli_call(cli, "RevokeToken", &request.base)))
        text_line(stdout, "revoked token %s", request.id);
}

void command_call_list(struct cli *cli)
{
    Tenure__V1__ListCallsRequest request = TENURE__V1__LIST_CALLS_REQUEST__INIT;
    request.tenant = tenant_filter(cli);
    Tenure__V1__ListCallsResponse *reply = pages_read_all(cli, "ListCalls", &request.base);
    if (json_handles(cli, &reply->base))
        return;
    struct table table = TABLE_OPEN(&cli->arena, ">ID", "TENANT", "STATE", ">ELAPSED", ">BUFFERED", "METHOD", "MODULE",
                                    "INSTANCE", "FUNCTION");
    for (size_t i = 0; i < reply->n_calls; i++) {
        const Tenure__V1__Call *call = reply->calls[i];
        TABLE_ROW(&table, figure_number(call->id).text, call->tenant, call->state,
                  figure_duration(call->elapsed_ns).text, figure_size(call->buffered_bytes).text, call->method,
                  call->module, call->instance, call->function);
    }
    table_print(&table);
}

void command_call_cancel(struct cli *cli)
{
    Tenure__V1__CancelCallRequest request = TENURE__V1__CANCEL_CALL_REQUEST__INIT;
    if (!quantity_parse(QUANTITY_COUNT, cli_operand(cli, 0), &request.id))
        cli_fail_usage(cli, "expected an ID from `vmctl call list`, not \"%s\"", cli_operand(cli, 0));
    if (!json_handles(cli, cli_call(cli, "CancelCall", &request.base)))
        text_line(stdout, "cancelled call %s", cli_operand(cli, 0));
}
