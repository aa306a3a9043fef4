/* The table of RPCs, and their handlers. */
#pragma once

#include "daemon/service/context.h"
#include "proto/grpc/health/v1/health.pb-c.h"
#include "proto/tenure/v1/admin.pb-c.h"

enum { METHOD_ACT = METHOD_AUDITED | METHOD_CHANGES };

/* X(name, request type, handler, access, flags) */
#define VM_METHODS(X)                                                                                       \
    X(Execute, execute_request, serve_execute, CALLS, 0)                                                    \
    X(ExecuteStream, execute_request, serve_execute_stream, CALLS, 0)                                       \
    X(Compile, compile_request, serve_compile, TENANT, METHOD_ACT | METHOD_UPLOAD)                          \
    X(CompileStream, compile_request, serve_compile_stream, TENANT, METHOD_ACT | METHOD_UPLOAD)             \
    X(ListModules, list_modules_request, serve_list_modules, TENANT, METHOD_REPORTS)                        \
    X(GetModule, get_module_request, serve_get_module, TENANT, 0)                                           \
    X(DeleteModule, delete_module_request, serve_delete_module, TENANT, METHOD_ACT)                         \
    X(AddRoute, add_route_request, serve_add_route, TENANT, METHOD_ACT | METHOD_SHARES)                     \
    X(ListRoutes, list_routes_request, serve_list_routes, TENANT, METHOD_REPORTS)                           \
    X(DeleteRoute, delete_route_request, serve_delete_route, TENANT, METHOD_ACT | METHOD_SHARES)            \
    X(ListModuleVersions, list_module_versions_request, serve_list_module_versions, TENANT, METHOD_REPORTS) \
    X(RollbackModule, module_version_request, serve_rollback_module, TENANT, METHOD_ACT)                    \
    X(DownloadModule, module_version_request, serve_download_module, TENANT, 0)                             \
    X(CreateInstance, create_instance_request, serve_create_instance, TENANT, 0)                            \
    X(ListInstances, list_instances_request, serve_list_instances, TENANT, METHOD_REPORTS)                  \
    X(DeleteInstance, delete_instance_request, serve_delete_instance, TENANT, 0)                            \
    X(UpgradeInstance, upgrade_instance_request, serve_upgrade_instance, TENANT, 0)                         \
    X(ExportInstance, export_instance_request, serve_export_instance, TENANT, METHOD_AUDITED)               \
    X(ImportInstance, instance_chunk, serve_import_instance, TENANT, METHOD_AUDITED | METHOD_UPLOAD)        \
    X(SetVariable, set_variable_request, serve_set_variable, TENANT, METHOD_ACT | METHOD_SHARES)            \
    X(UnsetVariable, unset_variable_request, serve_unset_variable, TENANT, METHOD_ACT | METHOD_SHARES)      \
    X(ListVariables, list_variables_request, serve_list_variables, TENANT, METHOD_REPORTS)                  \
    X(GetValue, get_value_request, serve_get_value, TENANT, 0)                                              \
    X(PutValue, put_value_request, serve_put_value, TENANT, 0)                                              \
    X(DeleteKeys, delete_keys_request, serve_delete_keys, TENANT, 0)                                        \
    X(ListKeys, list_keys_request, serve_list_keys, TENANT, 0)                                              \
    X(ListBuckets, list_buckets_request, serve_list_buckets, TENANT, 0)                                     \
    X(GetLimits, get_limits_request, serve_get_limits, TENANT, METHOD_REPORTS)                              \
    X(GetGcStats, get_gc_stats_request, serve_get_gc_stats, TENANT, METHOD_REPORTS)                         \
    X(WatchGc, watch_gc_request, serve_watch_gc, TENANT, METHOD_REPORTS)                                    \
    X(Collect, collect_request, serve_collect, TENANT, 0)                                                   \
    X(GetLogs, get_logs_request, serve_get_logs, TENANT, METHOD_REPORTS)                                    \
    X(GetVmConfig, get_vm_config_request, serve_get_vm_config, TENANT, 0)                                   \
    X(Disassemble, disassemble_request, serve_disassemble, TENANT, 0)                                       \
    X(InspectHeap, inspect_heap_request, serve_inspect_heap, TENANT, 0)                                     \
    X(Profile, profile_request, serve_profile, TENANT, 0)

#define ADMIN_METHODS(X)                                                               \
    X(CreateTenant, create_tenant_request, serve_create_tenant, OPERATOR, METHOD_ACT)  \
    X(UpdateTenant, update_tenant_request, serve_update_tenant, OPERATOR, METHOD_ACT)  \
    X(ListTenants, list_tenants_request, serve_list_tenants, OPERATOR, 0)              \
    X(DeleteTenant, tenant_request, serve_delete_tenant, OPERATOR, METHOD_ACT)         \
    X(SuspendTenant, tenant_request, serve_suspend_tenant, OPERATOR, METHOD_AUDITED)   \
    X(ResumeTenant, tenant_request, serve_resume_tenant, OPERATOR, METHOD_AUDITED)     \
    X(CreateToken, create_token_request, serve_create_token, OPERATOR, METHOD_ACT)     \
    X(ListTokens, list_tokens_request, serve_list_tokens, OPERATOR, 0)                 \
    X(RevokeToken, revoke_token_request, serve_revoke_token, OPERATOR, METHOD_AUDITED) \
    X(ListCalls, list_calls_request, serve_list_calls, OPERATOR, 0)                    \
    X(CancelCall, cancel_call_request, serve_cancel_call, OPERATOR, METHOD_AUDITED)    \
    X(Reload, reload_request, serve_reload, OPERATOR, METHOD_AUDITED)                  \
    X(Backup, backup_request, serve_backup, OPERATOR, METHOD_AUDITED)                  \
    X(GetDaemon, get_daemon_request, serve_get_daemon, OPERATOR, 0)

#define X(name, type, handler, ...) void handler(struct rpc *rpc, const void *message);
VM_METHODS(X)
ADMIN_METHODS(X)
#undef X
void serve_health_check(struct rpc *rpc, const void *message);
void serve_health_watch(struct rpc *rpc, const void *message);

/* What Reload does, for SIGHUP. */
void services_reload(struct daemon *daemon);
