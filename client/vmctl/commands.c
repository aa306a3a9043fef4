/* The tables of commands and flags. */
#include "client/vmctl/commands.h"

const struct flag_row flag_rows[FLAG_COUNT] = {
#define X(constant, ...) {__VA_ARGS__},
    GLOBAL_FLAGS(X) COMMAND_FLAGS(X)
#undef X
};

#define ARGUMENTS_HELP                                                                                                 \
    "An argument of a function is read as the type of its parameter: a number, 32 hexadecimal digits for a v128, "     \
    "null, text for an array of bytes, or JSON for a component. @FILE passes a file's bytes, and data:TEXT any text. " \
    "Results are printed one a line."

const struct command command_rows[] = {
    {"run", command_run, "FILE [-- ARG...]", 1, OPERANDS_ANY,
     WITH(SET) | WITH(ENV) | WITH(DIR) | WITH(INVOKE) | WITH(STATS) | WITH(NO_STDIN), "Runs a module, with no set-up.",
     "vmctl run hello.wasm -- world\n"
     "vmctl run --dir docs::/docs convert.wasm -- /docs/in.md /docs/out.html\n"
     "vmctl run --set memory=64MiB --invoke add sum.wat -- 2 3",
     "It starts a private daemon with 4GiB of memory and no timeout, passes stdio through, and stores "
     "nothing. " ARGUMENTS_HELP},
    {"serve", command_serve, "FILE", 1, 1, WITH(LISTEN) | WITH(SET) | WITH(ENV) | WITH(DIR),
     "Serves HTTP with a module, with no set-up.",
     "vmctl serve app.wasm\n"
     "vmctl serve app.wasm --listen 0.0.0.0:3000 --set timeout=5s",
     "It starts a private daemon as `run` does, answers for any host, and shows the log until it is interrupted. "
     "Folders are stored with the module, so the guest's changes do not reach them."},
    {"compile", command_compile, "FILE", 1, 1, WITH(NAME) | WITH(DIR), "Uploads a module or a component.",
     "vmctl -t acme compile build/rules.wasm\n"
     "vmctl compile python.wasm --dir lib::/usr/local/lib\n"
     "gunzip < rules.wasm.gz | vmctl compile - --name rules",
     "A module of the same name is replaced at once for new calls. If compiling fails, nothing changes. "
     "Folders are stored with the module, and every instance starts with a copy of them."},
    {"exec", command_exec, "MODULE [FUNCTION [ARG...]] [-- ARGV...]", 0, OPERANDS_ANY,
     WITH(ENV) | WITH(DIR) | WITH(STATS) | WITH(NO_STDIN) | WITH(INSTANCE) | WITH(INSTANCE_ID) | WITH(CREATE) |
         WITH(IDEMPOTENCY_KEY),
     "Calls a function, of a fresh instance or a named one.",
     "vmctl exec rules add 2 3\n"
     "vmctl exec shop price '[{\"sku\": \"A\", \"quantity\": 2, \"cents\": 150}]'\n"
     "vmctl exec report -- --year 2026\n"
     "vmctl exec --instance cart handle < order.json\n"
     "vmctl exec --instance alice --create --idempotency-key order-17 cart add 7 2",
     "It passes stdio through. FUNCTION defaults to _start, and ARGV is the program's command line. "
     "A named instance takes ARGV and --env only when it is created. "
     "With a key, stdin is read to its end first, and output comes when the call has ended. " ARGUMENTS_HELP},
    {"module list", command_module_list, "", 0, 0, 0, "Lists the tenant's modules.", "vmctl -t acme module list", NULL},
    {"module show", command_module_show, "NAME", 1, 1, WITH(ALL),
     "Shows imports, exports, and each function's tier and size.", "vmctl module show rules",
     "A component's signatures are in WIT. Functions that have not been compiled are listed only with --all."},
    {"module history", command_module_history, "NAME", 1, 1, 0, "Lists a module's versions, newest first.",
     "vmctl module history rules", "The last five uploads are kept, and any older version that an instance runs."},
    {"module rollback", command_module_rollback, "NAME [DIGEST]", 1, 2, 0,
     "Brings back an earlier version for new calls.",
     "vmctl module rollback rules\n"
     "vmctl module rollback rules 1f3a9c0277be",
     "Without DIGEST it takes the upload before the current one. Named instances keep their code."},
    {"module download", command_module_download, "NAME [FILE]", 1, 2, WITH(DIGEST),
     "Saves a module as it was uploaded.", "vmctl module download rules rules.wasm",
     "FILE defaults to the name and the digest, and - is stdout. The module's folders are left out."},
    {"module delete", command_module_delete, "NAME", 1, 1, 0, "Deletes a module. Its instances keep their code.",
     "vmctl module delete rules", NULL},
    {"route add", command_route_add, "PREFIX MODULE", 2, 2, 0, "Routes HTTP requests under a prefix to a module.",
     "vmctl route add / site\n"
     "vmctl route add '/cart/{instance}' shop",
     "The longest prefix wins, by whole segments. A route with the same prefix is replaced."},
    {"route list", command_route_list, "", 0, 0, 0, "Lists the tenant's routes and hosts.", "vmctl route list", NULL},
    {"route delete", command_route_delete, "PREFIX", 1, 1, 0, "Deletes a route.", "vmctl route delete /api", NULL},
    {"instance create", command_instance_create, "NAME MODULE [-- ARGV...]", 2, 2,
     WITH(ENV) | WITH(IDLE_TIMEOUT) | WITH(VOLATILE),
     "Makes an instance that keeps its state on disk, and prints its id.",
     "vmctl instance create cart rules --idle-timeout 30m", NULL},
    {"instance list", command_instance_list, "", 0, 0, 0, "Lists the tenant's instances, and what uses its memory.",
     "vmctl instance list", NULL},
    {"instance delete", command_instance_delete, "NAME", 1, 1, 0, "Deletes an instance.", "vmctl instance delete cart",
     NULL},
    {"instance upgrade", command_instance_upgrade, "NAME", 0, 1, WITH(MODULE),
     "Moves an instance to the current version of its module.",
     "vmctl instance upgrade alice\n"
     "vmctl instance upgrade --module cart",
     "The old code's export tenure-save gives the state to the new code's tenure-load. If either fails, nothing "
     "changes. With --module, each instance is its own transaction, and one that fails does not hold up the others. "
     "Volatile and stopped instances are left alone."},
    {"instance export", command_instance_export, "NAME FILE", 2, 2, 0, "Saves an instance's last commit as a file.",
     "vmctl instance export cart cart.instance",
     "The file may hold secrets, so only you can read it. FILE may be - for stdout."},
    {"instance import", command_instance_import, "NAME FILE", 2, 2, 0,
     "Makes an instance from an exported one, and prints its id.", "vmctl instance import cart cart.instance",
     "The tenant must have the same version of the module. FILE may be - for stdin."},
    {"env set", command_env_set, "KEY", 1, 1, 0, "Sets a variable or a secret, to what stdin holds.",
     "vmctl env set STRIPE_KEY < stripe.key\n"
     "echo EUR | vmctl env set CURRENCY",
     "One newline at the end is dropped. A terminal asks for the value, and does not echo it. "
     "Named instances keep the environment that they were made with."},
    {"env list", command_env_list, "", 0, 0, 0, "Lists the tenant's variables, without their values.", "vmctl env list",
     NULL},
    {"env unset", command_env_unset, "KEY", 1, 1, 0, "Removes a variable.", "vmctl env unset STRIPE_KEY", NULL},
    {"kv get", command_kv_get, "BUCKET KEY", 2, 2, 0, "Prints a value of a bucket.", "vmctl kv get counts visits",
     NULL},
    {"kv put", command_kv_put, "BUCKET KEY [VALUE]", 2, 3, 0, "Stores a value, by default what stdin holds.",
     "vmctl kv put counts visits 0\n"
     "vmctl kv put pages /index.html < index.html",
     NULL},
    {"kv list", command_kv_list, "[BUCKET [PREFIX]]", 0, 2, 0, "Lists a bucket's keys, or the tenant's buckets.",
     "vmctl kv list\n"
     "vmctl kv list pages /blog/",
     NULL},
    {"kv delete", command_kv_delete, "BUCKET [KEY...]", 1, OPERANDS_ANY, WITH(ALL),
     "Deletes keys, or with --all a whole bucket.",
     "vmctl kv delete counts visits\n"
     "vmctl kv delete pages --all",
     NULL},
    {"tenant create", command_tenant_create, "NAME", 1, 1, WITH(SET), "Adds a tenant.",
     "vmctl tenant create acme --set memory=1GiB --set gc.pause_goal=2ms", NULL},
    {"tenant update", command_tenant_update, "NAME", 1, 1, WITH(SET) | WITH(UNSET),
     "Changes some of a tenant's settings.", "vmctl tenant update acme --set cpu=0.5 --unset memory", NULL},
    {"tenant list", command_tenant_list, "", 0, 0, 0, "Lists the tenants.", "vmctl tenant list", NULL},
    {"tenant show", command_tenant_show, "NAME", 1, 1, 0, "Shows a tenant's state and settings.",
     "vmctl tenant show acme", NULL},
    {"tenant delete", command_tenant_delete, "NAME", 1, 1, 0,
     "Deletes a tenant with its modules, instances, data and tokens.", "vmctl tenant delete acme", NULL},
    {"tenant suspend", command_tenant_suspend, "NAME", 1, 1, 0,
     "Ends a tenant's calls and volatile instances, and refuses new ones.", "vmctl tenant suspend acme", NULL},
    {"tenant resume", command_tenant_resume, "NAME", 1, 1, 0, "Lets a suspended tenant take calls again.",
     "vmctl tenant resume acme", NULL},
    {"token create", command_token_create, "TENANT", 0, 1,
     WITH(CALLS_ONLY) | WITH(ALL_TENANTS) | WITH(OPERATOR) | WITH(NOTE) | WITH(EXPIRES_IN),
     "Makes a token, and prints it this once.",
     "vmctl token create acme --note deploys --expires-in 90d > acme.token\n"
     "vmctl token create --all-tenants",
     NULL},
    {"token list", command_token_list, "[TENANT]", 0, 1, 0, "Lists tokens by their ids.", "vmctl token list acme",
     NULL},
    {"token revoke", command_token_revoke, "ID", 1, 1, 0, "Revokes a token, and ends the calls made with it.",
     "vmctl token revoke 3f9a1c07e2b4", NULL},
    {"call list", command_call_list, "[TENANT]", 0, 1, 0, "Lists the calls in progress.", "vmctl call list", NULL},
    {"call cancel", command_call_cancel, "ID", 1, 1, 0, "Stops a call. A durable instance is rolled back.",
     "vmctl call cancel 1042", NULL},
    {"top", command_top, "", 0, 0, WITH(INTERVAL) | WITH(SORT) | WITH(ONCE), "Shows a live table of the tenants.",
     "vmctl top\n"
     "vmctl top --once --sort memory",
     "Rates and pauses are those of the last interval. A narrow terminal gets fewer columns. The left and right arrows "
     "choose the order, up and down scroll, and q quits."},
    {"logs", command_logs, "", 0, 0, WITH(FOLLOW), "Shows the tenant's recent failures and stderr.",
     "vmctl -t acme logs --follow", NULL},
    {"limits", command_limits, "", 0, 0, 0, "Shows the tenant's settings, and how much of each limit is in use.",
     "vmctl --token-file acme.token limits", NULL},
    {"gc stats", command_gc_stats, "", 0, 0, 0, "Shows the tenant's counters: collector, queues and calls.",
     "vmctl -t acme gc stats", NULL},
    {"gc log", command_gc_log, "", 0, 0, WITH(FOLLOW), "Shows a line for each recent pause.",
     "vmctl -t acme gc log --follow", NULL},
    {"gc run", command_gc_run, "[young|mixed|mark|full]", 0, 1, 0, "Collects now; by default, fully.",
     "vmctl -t acme gc run young", NULL},
    {"heap", command_heap, "", 0, 0, WITH(ALL) | WITH(RETAINERS),
     "Maps the tenant's regions, and counts live objects by type.",
     "vmctl -t acme heap\n"
     "vmctl -t acme heap --retainers Order",
     "The tenant's guests are paused while the heap is read."},
    {"profile", command_profile, "", 0, 0, WITH(ALL) | WITH(DURATION) | WITH(HERTZ) | WITH(PPROF) | WITH(FOLDED),
     "Samples the stacks of the tenant's guests.",
     "vmctl -t acme profile --duration 10s --pprof cpu.pb.gz\n"
     "vmctl -t acme profile --folded - | flamegraph.pl > cpu.svg",
     NULL},
    {"disasm", command_disasm, "[MODULE FUNCTION]", 0, 2, 0, "Shows a function's machine code, or the barrier stubs.",
     "vmctl disasm rules handle\n"
     "vmctl disasm",
     "FUNCTION is an export, a name from the name section, or an index. Barriers, safepoints and traps are marked."},
    {"config", command_config, "", 0, 0, 0, "Shows the flags, offsets and constants that generated code uses.",
     "vmctl -t acme config", NULL},
    {"status", command_status, "", 0, 0, WITH(WAIT), "Shows the daemon's version, load, store and HTTP addresses.",
     "vmctl status\n"
     "tenured & vmctl status --wait 10s",
     NULL},
    {"reload", command_reload, "", 0, 0, 0, "Applies the configuration file, whole or not at all.", "vmctl reload",
     NULL},
    {"backup", command_backup, "FILE", 1, 1, 0, "Saves a consistent copy of the daemon's state.",
     "vmctl backup tenure.db\n"
     "vmctl backup - | gzip > tenure.db.gz",
     "The file is replaced only once the copy is whole, and only you can read it. A database in use is not replaced."},
    {"doctor", command_doctor, "", 0, 0, 0, "Checks this host and the daemon, and says how to fix what is wrong.",
     "vmctl doctor", "It exits with 1 if Tenure cannot work here. Warnings leave the exit code at 0."},
    {"completion", command_completion, "bash|zsh|fish", 1, 1, 0, "Prints a shell's completion script.",
     "source <(vmctl completion bash)",
     "It completes commands, flags and settings, and asks the daemon for the names of tenants, modules, instances, "
     "buckets and variables."},
    {"help", command_help, "[COMMAND|settings]", 0, 2, 0, "Explains a command, or lists the settings.",
     "vmctl help tenant create", NULL},
    {0},
};

bool command_is_in_group(const struct command *command, const char *group)
{
    size_t size = strlen(group);
    return strncmp(command->name, group, size) == 0 && command->name[size] == ' ';
}
