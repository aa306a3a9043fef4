/* ListTenants. A long list is encoded a slice in each turn of the loop, so that `vmctl top` delays no call by much.
 * Encoded lists join into one list. */
#include "daemon/service/tenant_list.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/service/paging.h"
#include "daemon/service/reply.h"
#include "daemon/service/services.h"
#include "daemon/service/stats.h"
#include "daemon/supervisor/process.h"

enum { TENANTS_PER_TURN = 16 };

const char *tenant_state_name(const struct tenant *tenant)
{
    if (tenant->is_disabled)
        return "disabled";
    if (tenant->spec.is_suspended)
        return "suspended";
    return tenant->worker ? "running" : tenant->restart_at ? "restarting" : "idle";
}

void tenant_describe_settings(struct arena *arena, const struct tenant *tenant, bool with_host_paths,
                              ProtobufCMessage *message)
{
    for (const struct option_row *row = settings_table.rows; row < settings_table.rows + settings_table.count; row++) {
        if (with_host_paths || (row->type != OPTION_PATH && row->type != OPTION_PATHS))
            *(char **)message_map_add(arena, message, "settings", row->key) =
                arena_format(arena, "%s", option_format(row, tenant_settings(tenant)).text);
    }
}

static Tenure__V1__Tenant *describe(struct arena *arena, const struct tenant *tenant)
{
    Tenure__V1__Tenant *item = REPLY_NEW(arena, tenant);
    item->name = (char *)tenant->name;
    item->state = (char *)tenant_state_name(tenant);
    item->declared = tenant->spec.origin == ORIGIN_DECLARED && !tenant->is_disabled;
    tenant_describe_settings(arena, tenant, true, &item->base);
    item->modules = tenant_module_count(tenant);
    item->calls = tenant->waiting_count;
    item->instances = process_count_instances(tenant);
    if (tenant->worker) {
        item->calls += tenant->worker->slots.used;
        item->worker_pid = tenant->worker->child.pid;
    }
    return item;
}

static const ProtobufCMessage *describe_one(struct arena *arena, const struct rpc *rpc, const void *tenant)
{
    (void)rpc;
    return &describe(arena, tenant)->base;
}

void reply_with_tenant(struct rpc *rpc, const struct tenant *tenant)
{
    reply_with(rpc, describe_one, tenant);
}

struct tenant_page {
    uv_idle_t idle;
    struct rpc *rpc;
    const Tenure__V1__ListTenantsRequest *request;
    char last[NAME_LONGEST + 1]; /* By name, since tenants may come and go between two slices. */
    struct arena slice;
    struct buffer encoded;
    size_t room; /* On the page. */
    bool is_whole;
};

static void append(struct tenant_page *listing, const Tenure__V1__ListTenantsResponse *part)
{
    uint8_t *room = buffer_reserve(&listing->encoded, protobuf_c_message_get_packed_size(&part->base));
    if (!room)
        arena_fail(&listing->slice, FAULT_OUT_OF_MEMORY, "the daemon is out of memory");
    listing->encoded.size += protobuf_c_message_pack(&part->base, room);
}

static void encode_tenant(struct tenant_page *listing, const struct tenant *tenant)
{
    Tenure__V1__Tenant *item = describe(&listing->slice, tenant);
    item->stats = listing->request->with_stats ? stats_of(&listing->slice, tenant) : NULL;
    Tenure__V1__ListTenantsResponse list = TENURE__V1__LIST_TENANTS_RESPONSE__INIT;
    list.tenants = &item;
    list.n_tenants = 1;
    append(listing, &list);
    TEXT_COPY(listing->last, tenant->name);
}

static void encode_slice(void *context)
{
    struct tenant_page *listing = context;
    const struct index *tenants = &daemon_of(listing->rpc)->registry.tenants;
    if (*listing->request->name) {
        encode_tenant(listing, index_find(tenants, listing->request->name));
        listing->is_whole = true;
        return;
    }
    size_t first = index_position_after(tenants, listing->last), left = tenants->count - first;
    size_t count = MIN(left, MIN(listing->room, TENANTS_PER_TURN));
    for (size_t i = first; i < first + count; i++)
        encode_tenant(listing, tenants->items[i]);
    listing->room -= count;
    listing->is_whole = count == left || !listing->room;
    if (count < left && !listing->room) {
        Tenure__V1__ListTenantsResponse end = TENURE__V1__LIST_TENANTS_RESPONSE__INIT;
        end.next_page_token = listing->last;
        append(listing, &end);
    }
}

static void free_listing(uv_handle_t *idle)
{
    struct tenant_page *listing = CONTAINER_OF(idle, struct tenant_page, idle);
    buffer_free(&listing->encoded);
    free(listing);
}

static void end_listing(struct tenant_page *listing)
{
    daemon_of(listing->rpc)->registry.listing_count--;
    uv_close((uv_handle_t *)&listing->idle, free_listing);
}

static void continue_listing(uv_idle_t *idle)
{
    struct tenant_page *listing = CONTAINER_OF(idle, struct tenant_page, idle);
    struct fault fault;
    listing->slice = arena_open(NULL);
    bool ok = arena_run(&listing->slice, encode_slice, listing, &fault);
    arena_close(&listing->slice);
    if (ok && !listing->is_whole)
        return;
    end_listing(listing);
    if (!ok) {
        rpc_fail(listing->rpc, &fault);
        return;
    }
    rpc_send_encoded(listing->rpc, buffer_bytes(&listing->encoded));
    rpc_finish(listing->rpc);
}

static void on_abandoned(struct rpc *rpc, enum fault_kind cause)
{
    (void)cause;
    end_listing(rpc->state);
    rpc_finish(rpc);
}

void serve_list_tenants(struct rpc *rpc, const void *message)
{
    static const struct rpc_hooks hooks = {.abandoned = on_abandoned};
    const Tenure__V1__ListTenantsRequest *request = message;
    struct fault fault;
    bool is_valid =
        reply_check_filter(rpc, request->name, &fault) && page_token_check_name(request->page_token, &fault);
    struct tenant_page *listing = is_valid ? memory_new(sizeof *listing, &fault) : NULL;
    if (!listing) {
        rpc_fail(rpc, &fault);
        return;
    }
    rpc_keep_request(rpc);
    listing->rpc = rpc;
    listing->request = request;
    listing->room = page_limit(request->page_size);
    TEXT_COPY(listing->last, request->page_token);
    rpc->state = listing;
    rpc->hooks = &hooks;
    daemon_of(rpc)->registry.listing_count++;
    uv_idle_init(&daemon_of(rpc)->loop.uv, &listing->idle);
    uv_idle_start(&listing->idle, continue_listing);
    /* At once, while a tenant that is asked for by name is sure to exist. */
    continue_listing(&listing->idle);
}
