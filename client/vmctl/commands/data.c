/* env and kv. */
#include "base/utf8.h"
#include "client/vmctl/commands.h"
#include "client/vmctl/input.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/table.h"
#include "client/vmctl/output/text.h"
#include "client/vmctl/pages.h"
#include "proto/buckets.h"
#include "proto/message.h"

#include <ctype.h>
#include <inttypes.h>
#include <unistd.h>

/* ---- env */

static char *variable_name(struct cli *cli)
{
    char *name = cli_operand(cli, 0);
    if (strchr(name, '='))
        cli_fail_usage(cli, "expected only the name; a value comes from stdin, which keeps it out of `ps` and history");
    return name;
}

static void report_change(struct cli *cli, const char *verb, const char *name,
                          const Tenure__V1__ChangeVariableResponse *reply)
{
    uint64_t count = reply->unchanged_instances;
    if (json_handles(cli, &reply->base))
        return;
    if (count)
        text_line(stdout, "%s %s; %" PRIu64 " %s the old environment, but wasi:config is current", verb, name, count,
                  count == 1 ? "instance keeps" : "instances keep");
    else
        text_line(stdout, "%s %s", verb, name);
}

/* Nothing shows a value again, so what was pasted by mistake would be hard to find. */
static void warn_of_likely_mistake(const char *name, struct bytes value)
{
    if (value.size == 0)
        text_line(stderr, "vmctl: warning: the value of %s is empty", name);
    else if (isspace(value.data[0]) || isspace(value.data[value.size - 1]))
        text_line(stderr, "vmctl: warning: the value of %s begins or ends with white space, which is kept", name);
}

void command_env_set(struct cli *cli)
{
    Tenure__V1__SetVariableRequest request = TENURE__V1__SET_VARIABLE_REQUEST__INIT;
    request.name = variable_name(cli);
    struct bytes value = isatty(STDIN_FILENO) ? input_ask_secret(cli, request.name) : input_read_all(cli, MIB);
    if (value.size && value.data[value.size - 1] == '\n')
        value.size -= 1 + (value.size > 1 && value.data[value.size - 2] == '\r');
    if (memchr(value.data, 0, value.size) || !utf8_is_valid(value))
        cli_fail(cli, "a variable's value is UTF-8 text without NUL");
    warn_of_likely_mistake(request.name, value);
    request.value = arena_format(&cli->arena, "%.*s", (int)value.size, (const char *)value.data);
    report_change(cli, "set", request.name, cli_call(cli, "SetVariable", &request.base));
}

void command_env_unset(struct cli *cli)
{
    Tenure__V1__UnsetVariableRequest request = TENURE__V1__UNSET_VARIABLE_REQUEST__INIT;
    request.name = variable_name(cli);
    report_change(cli, "unset", request.name, cli_call(cli, "UnsetVariable", &request.base));
}

void command_env_list(struct cli *cli)
{
    Tenure__V1__ListVariablesRequest request = TENURE__V1__LIST_VARIABLES_REQUEST__INIT;
    Tenure__V1__ListVariablesResponse *reply = cli_call(cli, "ListVariables", &request.base);
    if (json_handles(cli, &reply->base))
        return;
    struct table table = TABLE_OPEN(&cli->arena, "NAME", "UPDATED", "DECLARED");
    for (size_t i = 0; i < reply->n_variables; i++) {
        const Tenure__V1__Variable *variable = reply->variables[i];
        TABLE_ROW(&table, variable->name, variable->declared ? "-" : figure_date(variable->updated_unix_ms).text,
                  variable->declared ? "yes" : "no");
    }
    table_print(&table);
}

/* ---- kv */

void command_kv_get(struct cli *cli)
{
    Tenure__V1__GetValueRequest request = TENURE__V1__GET_VALUE_REQUEST__INIT;
    request.bucket = cli_operand(cli, 0);
    request.key = cli_operand(cli, 1);
    Tenure__V1__GetValueResponse *reply = cli_call(cli, "GetValue", &request.base);
    if (json_handles(cli, &reply->base))
        return;
    if (isatty(STDOUT_FILENO))
        text_print_lines(stdout, "", bytes_of_field(reply->value));
    else
        cli_write(cli, STDOUT_FILENO, "stdout", bytes_of_field(reply->value));
}

void command_kv_put(struct cli *cli)
{
    Tenure__V1__PutValueRequest request = TENURE__V1__PUT_VALUE_REQUEST__INIT;
    request.bucket = cli_operand(cli, 0);
    request.key = cli_operand(cli, 1);
    request.value = field_of_bytes(cli->operands.count > 2 ? bytes_of_string(cli_operand(cli, 2))
                                                           : input_read_all(cli, BUCKET_LARGEST_VALUE));
    if (!json_handles(cli, cli_call(cli, "PutValue", &request.base)))
        text_line(stdout, "stored %s: %s", request.key, figure_size(request.value.len).text);
}

static void list_buckets(struct cli *cli)
{
    Tenure__V1__ListBucketsRequest request = TENURE__V1__LIST_BUCKETS_REQUEST__INIT;
    Tenure__V1__ListBucketsResponse *reply = pages_read_all(cli, "ListBuckets", &request.base);
    if (json_handles(cli, &reply->base))
        return;
    struct table table = TABLE_OPEN(&cli->arena, "BUCKET");
    for (size_t i = 0; i < reply->n_buckets; i++)
        TABLE_ROW(&table, reply->buckets[i]->name);
    table_print(&table);
}

void command_kv_list(struct cli *cli)
{
    if (!cli->operands.count) {
        list_buckets(cli);
        return;
    }
    Tenure__V1__ListKeysRequest request = TENURE__V1__LIST_KEYS_REQUEST__INIT;
    request.bucket = cli_operand(cli, 0);
    request.prefix = cli_operand(cli, 1);
    Tenure__V1__ListKeysResponse *reply = pages_read_all(cli, "ListKeys", &request.base);
    if (json_handles(cli, &reply->base))
        return;
    struct table table = TABLE_OPEN(&cli->arena, "KEY", ">SIZE");
    for (size_t i = 0; i < reply->n_keys; i++)
        TABLE_ROW(&table, reply->keys[i]->name, figure_size(reply->keys[i]->size_bytes).text);
    table_print(&table);
}

/* A page at a time, so that a large bucket holds up nobody's writes. */
static uint64_t delete_all(struct cli *cli, Tenure__V1__DeleteKeysRequest *request)
{
    Tenure__V1__ListKeysRequest listing = TENURE__V1__LIST_KEYS_REQUEST__INIT;
    listing.bucket = request->bucket;
    request->keys = ARENA_ARRAY(&cli->arena, char *, BUCKET_MOST_ENTRIES);
    uint64_t deleted = 0;
    do {
        Tenure__V1__ListKeysResponse *page = cli_call(cli, "ListKeys", &listing.base);
        listing.page_token = arena_format(&cli->arena, "%s", page->next_page_token);
        request->n_keys = MIN(page->n_keys, BUCKET_MOST_ENTRIES);
        for (size_t i = 0; i < request->n_keys; i++)
            request->keys[i] = arena_format(&cli->arena, "%s", page->keys[i]->name);
        deleted += ((Tenure__V1__DeleteKeysResponse *)cli_call(cli, "DeleteKeys", &request->base))->deleted;
    } while (*listing.page_token);
    return deleted;
}

void command_kv_delete(struct cli *cli)
{
    Tenure__V1__DeleteKeysRequest request = TENURE__V1__DELETE_KEYS_REQUEST__INIT;
    Tenure__V1__DeleteKeysResponse total = TENURE__V1__DELETE_KEYS_RESPONSE__INIT;
    request.bucket = cli_operand(cli, 0);
    request.keys = cli->operands.items + 1;
    request.n_keys = cli->operands.count - 1;
    if (!request.n_keys == !cli_flag(cli, FLAG_ALL))
        cli_fail_usage(cli, "expected either keys or --all");
    if (request.n_keys)
        total.deleted = ((Tenure__V1__DeleteKeysResponse *)cli_call(cli, "DeleteKeys", &request.base))->deleted;
    else
        total.deleted = delete_all(cli, &request);
    if (!json_handles(cli, &total.base))
        text_line(stdout, "deleted %" PRIu64 " %s", total.deleted, total.deleted == 1 ? "key" : "keys");
}
