/* Every command of vmctl. Parsing, help, completion, the manual page and docs/cli.md all come from this table. */
#pragma once

#include "client/vmctl/cli.h"

enum { OPERANDS_ANY = INT32_MAX };

struct command {
    const char *name; /* One word, or a group and a verb. */
    void (*run)(struct cli *cli);
    const char *operands; /* As help shows them. With "--" among them, what follows it is kept apart. */
    uint32_t fewest, most;
    flag_set flags;
    const char *summary;
    const char *examples; /* One a line. */
    const char *details;  /* May be NULL. */
};

/* Ends with a row whose name is NULL. */
extern const struct command command_rows[];

/* Whether the command is `group` followed by a verb. */
bool command_is_in_group(const struct command *command, const char *group);

typedef void command_function(struct cli *cli);

command_function command_run, command_serve, command_exec, command_compile;
command_function command_module_list, command_module_show, command_module_delete;
command_function command_route_add, command_route_list, command_route_delete;
command_function command_module_history, command_module_rollback, command_module_download;
command_function command_instance_create, command_instance_list, command_instance_delete;
command_function command_instance_upgrade, command_instance_export, command_instance_import;
command_function command_env_set, command_env_list, command_env_unset;
command_function command_kv_get, command_kv_put, command_kv_list, command_kv_delete;
command_function command_tenant_create, command_tenant_update, command_tenant_list, command_tenant_show;
command_function command_tenant_delete, command_tenant_suspend, command_tenant_resume, command_limits;
command_function command_token_create, command_token_list, command_token_revoke;
command_function command_call_list, command_call_cancel;
command_function command_gc_stats, command_gc_run, command_gc_log, command_logs;
command_function command_top, command_heap, command_profile, command_disasm, command_config;
command_function command_status, command_reload, command_backup, command_doctor;
command_function command_completion, command_help;
