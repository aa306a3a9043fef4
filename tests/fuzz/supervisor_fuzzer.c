/* The daemon's side of a worker that may send anything: replies, streams, requests of the store, HTTP responses and
 * outbound requests. The supervisor, the store, the HTTP server and libcurl are the real ones, and this file is the
 * worker. In the end the daemon must have given back all that the tenant was charged.
 *
 * An input is steps with SEPARATOR between them. Each begins with a struct step. */
#include "base/codec.h"
#include "base/text.h"
#include "daemon/data/store_service.h"
#include "daemon/http/outbound.h"
#include "daemon/supervisor/inbox.h"
#include "proto/http_stream.h"
#include "proto/message.h"
#include "proto/services.h"
#include "tests/fuzz/fuzzer.h"
#include "tests/fuzz/peers.h"

#include <sys/socket.h>

#define SEPARATOR "\365\365"
#define SOURCE "(module)"
enum { MOST_STEPS = 40 };

/* The comments say what `variant` and the rest of the step are. */
enum step_kind {
    STEP_BYTES,   /* ; whatever comes through the socket */
    STEP_MESSAGE, /* its type; a varint for the subject, and the body */
    STEP_FRAME,   /* the size of its data, which is zeros; the head */
    STEP_PART,    /* an enum http_part; the content */
    STEP_BODY,    /* the size of an HTTP_PART_DATA of zeros, in KiB */
    STEP_CLIENT,  /* an enum client_kind; a chunk */
    STEP_SERVER,  /* ; what it sends */
    STEP_HANG_UP, /* the peer */
    STEP_KIND_COUNT
};

struct step {
    uint8_t kind, variant;
    uint8_t request; /* Counts those that the worker holds, from 1. */
    uint8_t stream;
};

static struct loop loop;
static struct registry registry;
static struct supervisor supervisor;
static struct http_server server;
static struct outbound_pools pools;
static struct work_queue queue;
static struct store *store;
static struct data stored_data;
static char digest[DIGEST_SIZE];
static unsigned outbound_count;

/* ---- No process is started */

bool succeed(void) WRAPS(spawner_prepare);
void spawn_nothing(void) WRAPS(spawner_spawn);
void order_nothing(void) WRAPS(spawner_order);
void log_nothing(void) WRAPS(log_line);

bool succeed(void)
{
    return true;
}

void spawn_nothing(void)
{
}

void order_nothing(void)
{
}

void log_nothing(void)
{
}

/* ---- The daemon */

static enum fault_kind serve_stream(struct process *worker, struct stream_set *set, uint32_t number, uint64_t service,
                                    struct bytes head)
{
    outbound_count++;
    return service == SERVICE_HTTP ? outbound_serve(&pools, worker, set, number, head) : FAULT_NOT_FOUND;
}

static bool greet(struct process *worker)
{
    return store_service_open(&stored_data, worker, true);
}

void fuzzer_set_up(void)
{
    struct fault fault;
    struct config *config = config_default(&fault);
    store = store_open("", &fault);
    require(config && store && loop_open(&loop, &fault) && index_reserve(&registry.tenants, 1, &fault), &fault);
    signal(SIGPIPE, SIG_IGN);
    digest_of(LITERAL(SOURCE), digest);
    work_queue_init(&queue, &loop.uv);
    data_init(&stored_data, store, &queue, &queue);
    supervisor_init(&supervisor, &loop, &registry, &inbox_hooks);
    supervisor.pool.serve_stream = serve_stream;
    supervisor.pool.greet = greet;
    supervisor.fetcher = (struct fetcher){store, &queue, &queue};
    outbound_pools_init(&pools, &loop.uv);
    outbound_pools_configure(&pools, config);
    http_server_init(&server, &loop, &registry, &supervisor, NULL);
    http_server_configure(&server, config, &(struct tls_certificates){0});
}

static void declare_module(struct tenant *tenant)
{
    struct fault fault;
    struct module_entry *module = module_entry_new("m", &fault);
    module->source = module_bytes_new(&fault);
    buffer_printf(&module->source->bytes, SOURCE "files");
    module->size = module->source->bytes.size;
    module->files_size = strlen("files");
    TEXT_COPY(module->digest, digest);
    require(index_reserve(&tenant->declared_modules, 1, &fault), &fault);
    index_insert(&tenant->declared_modules, module);
}

static struct tenant *add_tenant(void)
{
    static const char *const prefixes[] = {"/", "/i/{instance}"};
    struct fault fault;
    struct tenant *tenant = tenant_new(&loop.uv, "acme", &fault);
    struct tenant_spec spec = {.settings = settings_default()};
    TEXT_COPY(spec.settings.hosts, "*");
    TEXT_COPY(spec.settings.allow_outbound, "http://a,http://*.a.b:8,http://" PEER_ADDRESS);
    TEXT_COPY(spec.settings.allow_networks, PEER_ADDRESS "/32");
    spec.settings.max_state = 4 * KIB;
    spec.settings.max_instances = 2;
    tenant_set_spec(tenant, &spec);
    require(store_put_tenant(store, &(struct tenant_record){tenant->name, .settings = ""}, &fault), &fault);
    index_insert(&registry.tenants, tenant);
    declare_module(tenant);
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        index_insert(&tenant->routes.stored, route_new(&tenant->routes.stored, prefixes[i], "m", &fault));
    return tenant;
}

static void remove_tenant(struct tenant *tenant)
{
    struct fault fault;
    outbound_pools_close(&pools);
    assert(tenant->traffic.used == 0 && tenant->data_traffic.used == 0 && tenant->references == 1);
    assert(tenant->outbound_count == 0 && pools.socket_count == 0);
    assert(tenant->usage.instances >= 0 && tenant->usage.instance_bytes >= 0 && tenant->usage.bucket_bytes >= 0);
    assert(tenant->usage.instance_bytes + tenant->usage.bucket_bytes <= (int64_t)tenant_settings(tenant)->max_state);
    require(store_delete_tenant(store, tenant->name, &fault), &fault);
    tenant_release(index_remove(&registry.tenants, tenant->name));
}

static bool discard_input(const struct process *worker)
{
    uint8_t discarded[64 * KIB];
    return recv(worker->child.socket, discarded, sizeof discarded, MSG_DONTWAIT) > 0;
}

static void settle(const struct process *worker)
{
    for (bool is_moving = true; is_moving;) {
        uv_run(&loop.uv, UV_RUN_NOWAIT);
        while (loop.uv.active_reqs.count)
            uv_run(&loop.uv, UV_RUN_ONCE);
        uv_run(&loop.uv, UV_RUN_NOWAIT);
        is_moving = peers_receive();
        is_moving |= discard_input(worker);
    }
}

/* ---- The worker */

static uint64_t id_of_request(const struct process *worker, unsigned position)
{
    LIST_EACH(request, &worker->requests, struct request, link)
        if (--position == 0)
            return request->streams.set.request;
    return 0;
}

static void send_message(struct process *worker, struct step step, struct worker_header header, struct bytes body)
{
    struct buffer message = {0};
    header.request = id_of_request(worker, step.request % 4);
    header.stream = step.stream % 8;
    worker_message_append(&message, header, body);
    inbox_hooks.received(worker, buffer_bytes(&message));
    buffer_free(&message);
}

static void take_step(struct process *worker, struct step step, struct bytes rest)
{
    static const uint8_t zeros[UINT8_MAX * KIB];
    struct cursor input = {rest};
    struct worker_header header = {.type = step.variant % WORKER_MESSAGE_TYPE_COUNT};
    struct buffer data = {0};
    switch (step.kind % STEP_KIND_COUNT) {
    case STEP_BYTES: inbox_hooks.received(worker, rest); break;
    case STEP_MESSAGE:
        header.subject = cursor_varint(&input);
        send_message(worker, step, header, input.rest);
        break;
    case STEP_FRAME:
        buffer_append(&data, &(struct frame_sizes){rest.size, step.variant}, sizeof(struct frame_sizes));
        buffer_append(&data, rest.data, rest.size);
        buffer_append(&data, zeros, step.variant);
        break;
    case STEP_PART: http_part_append(&data, step.variant % 8, rest); break;
    case STEP_BODY: http_part_append(&data, HTTP_PART_DATA, (struct bytes){zeros, step.variant * KIB}); break;
    case STEP_CLIENT: client_send(&server, step.variant % CLIENT_KIND_COUNT, rest); break;
    case STEP_SERVER: server_send(rest); break;
    default: peer_hang_up(step.variant);
    }
    if (data.size)
        send_message(worker, step, (struct worker_header){.type = WORKER_STREAM_DATA}, buffer_bytes(&data));
    buffer_free(&data);
}

static struct bytes take_until_separator(struct bytes *input)
{
    const uint8_t *end = memmem(input->data, input->size, SEPARATOR, strlen(SEPARATOR));
    struct bytes taken = {input->data, end ? (size_t)(end - input->data) : input->size};
    size_t skipped = end ? taken.size + strlen(SEPARATOR) : taken.size;
    *input = (struct bytes){input->data + skipped, input->size - skipped};
    return taken;
}

/* A step whose kind has its high bit set is followed by the next at once, with the daemon's work still under way. */
static void take_steps(struct process *worker, struct bytes input)
{
    for (unsigned count = 0; input.size && count < MOST_STEPS && process_is_in_service(worker); count++) {
        struct bytes text = take_until_separator(&input);
        struct step step;
        if (text.size < sizeof step)
            continue;
        memcpy(&step, text.data, sizeof step);
        take_step(worker, step, (struct bytes){text.data + sizeof step, text.size - sizeof step});
        if (step.kind < 0x80)
            settle(worker);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct fault fault;
    struct tenant *tenant = add_tenant();
    supervisor.last_request = outbound_count = 0;
    struct process *worker = supervisor_worker_of(&supervisor, tenant, &fault);
    require(worker, &fault);
    take_steps(worker, (struct bytes){data, size});

    tenant->is_deleted = true;
    supervisor_follow_tenant(&supervisor, tenant);
    LIST_EACH(each, &supervisor.pool.workers, struct process, link)
        supervisor.pool.spawner.ended(&each->child, "has ended");
    unsigned requests_seen = peers_close();
    assert(requests_seen <= outbound_count);
    while (supervisor.pool.count || loop.uv.active_reqs.count || !http_server_is_empty(&server))
        uv_run(&loop.uv, loop.uv.active_reqs.count ? UV_RUN_ONCE : UV_RUN_NOWAIT);
    remove_tenant(tenant);
    return 0;
}

/* ---- Seeds */

static struct buffer seed;

static void add_step(struct step step, struct bytes rest)
{
    buffer_append(&seed, &step, sizeof step);
    buffer_append(&seed, rest.data, rest.size);
    buffer_append(&seed, SEPARATOR, strlen(SEPARATOR));
}

#define STEP(rest, ...) add_step((struct step){__VA_ARGS__}, LITERAL(rest))

static void end_seed(void)
{
    seed_add(buffer_bytes(&seed));
    buffer_free(&seed);
}

static void add_responses(enum client_kind client)
{
    STEP("", STEP_CLIENT, client);
    if (client == CLIENT_GET) {
        STEP("\0", STEP_MESSAGE, WORKER_REPLY, 1);
        STEP("\1", STEP_MESSAGE, WORKER_NEED_MODULE);
    }
    STEP("200\0content-length\0001028\0a\0b\0", STEP_PART, HTTP_PART_HEAD, 1, STREAM_HTTP);
    STEP("chunk", STEP_CLIENT, client);
    STEP("\1", STEP_MESSAGE, WORKER_STREAM_CREDIT, 1, STREAM_HTTP);
    STEP("body", STEP_PART, HTTP_PART_DATA, 1, STREAM_HTTP);
    STEP("", STEP_BODY, 1, 1, STREAM_HTTP);
    STEP("\0a line", STEP_MESSAGE, WORKER_STREAM_DATA, 1, STREAM_STDERR);
    STEP("", STEP_CLIENT, client);
    STEP("\0\22\10\3\4\0\0t\0v\0", STEP_MESSAGE, WORKER_REPLY, 1);
    end_seed();

    STEP("", STEP_CLIENT, client);
    STEP("201\0", STEP_PART, HTTP_PART_HEAD, 1, STREAM_HTTP);
    STEP("", STEP_BODY, 200, 1, STREAM_HTTP);
    STEP("t\0v\0", STEP_PART, HTTP_PART_END, 1, STREAM_HTTP);
    STEP("\0", STEP_MESSAGE, WORKER_STREAM_END, 1, STREAM_HTTP);
    STEP("\5a message\0", STEP_MESSAGE, WORKER_FAILED, 1);
    end_seed();
}

static void add_outbound(struct bytes head, struct bytes response)
{
    struct buffer opening = {0};
    buffer_append_byte(&opening, SERVICE_HTTP);
    buffer_append(&opening, &(struct http_timeouts){.between_bytes = NS_PER_SECOND}, sizeof(struct http_timeouts));
    STEP("", STEP_CLIENT, CLIENT_HEAD);
    for (uint8_t stream = 1; stream <= 3; stream += 2) {
        add_step((struct step){STEP_MESSAGE, WORKER_STREAM_OPEN, 1, stream}, buffer_bytes(&opening));
        add_step((struct step){STEP_PART, HTTP_PART_HEAD, 1, stream}, head);
        if (head.data[0] == 'P')
            STEP("body", STEP_PART, HTTP_PART_DATA, 1, stream);
        STEP("t\0v\0", STEP_PART, HTTP_PART_END, 1, stream);
        add_step((struct step){STEP_SERVER}, response);
    }
    STEP("", STEP_HANG_UP, CLIENT_KIND_COUNT);
    STEP("\5", STEP_MESSAGE, WORKER_STREAM_RESET, 1, 3);
    end_seed();
    buffer_free(&opening);
}

static void add_request(State__Request request, uint8_t data_size)
{
    uint8_t head[KIB];
    request.base = ((State__Request)STATE__REQUEST__INIT).base;
    add_step((struct step){STEP_FRAME, data_size}, (struct bytes){head, state__request__pack(&request, head)});
}

#define REQUEST(data_size, KIND, ...) \
    add_request((State__Request){.kind_case = STATE__REQUEST__KIND_##KIND, __VA_ARGS__}, data_size)

static void add_instance_requests(void)
{
    State__Instance instance = STATE__INSTANCE__INIT;
    State__Commit commit = STATE__COMMIT__INIT;
    State__Read read = STATE__READ__INIT;
    State__FindReply find = STATE__FIND_REPLY__INIT;
    State__List list = STATE__LIST__INIT;
    State__ReadModule module = STATE__READ_MODULE__INIT;
    State__Delete deletion = STATE__DELETE__INIT;
    instance.name = instance.id = read.name = find.name = deletion.name = "x";
    instance.module = module.name = "m";
    instance.digest = digest;
    instance.idle_timeout_ms = list.limit = commit.reply_size = 5;
    commit.instance = &instance;
    commit.key = find.key = "k";
    for (instance.sequence = 1; instance.sequence <= 3; instance.sequence++) {
        commit.replaces = instance.sequence != 2;
        REQUEST(20, COMMIT, .commit = &commit);
    }
    REQUEST(0, READ, .read = &read);
    REQUEST(0, FIND_REPLY, .find_reply = &find);
    REQUEST(0, LIST, .list = &list);
    REQUEST(0, READ_MODULE, .read_module = &module);
    REQUEST(0, DELETION, .deletion = &deletion);
    end_seed();
}

static void add_bucket_requests(State__BucketOperation__Verb verb)
{
    State__Entry entry = STATE__ENTRY__INIT, *entries[] = {&entry, &entry};
    State__BucketOperation operation = STATE__BUCKET_OPERATION__INIT;
    entry.key = operation.bucket = field_of_bytes(LITERAL("k"));
    entry.value = field_of_bytes(LITERAL("9223372036854775806"));
    entry.exists = true;
    operation.entries = entries;
    operation.n_entries = operation.delta = operation.limit = 1;
    operation.verb = STATE__BUCKET_OPERATION__VERB__SET;
    REQUEST(0, BUCKET, .bucket = &operation);
    operation.verb = verb;
    for (operation.n_entries = 0; operation.n_entries <= COUNT_OF(entries); operation.n_entries++)
        REQUEST(0, BUCKET, .bucket = &operation);
    end_seed();
}

void fuzzer_make_seeds(void)
{
    for (enum client_kind client = 0; client < CLIENT_KIND_COUNT; client++)
        add_responses(client);
    add_outbound(LITERAL("GET\0http\0a\0/?q\0"), LITERAL("HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok"));
    add_outbound(LITERAL("POST\0http\0c.a.b:8\0/\0a\0\0expect\0b\0"),
                 LITERAL("HTTP/1.1 100 Go\r\n\r\nHTTP/1.1 404 No\r\nTransfer-Encoding: chunked\r\nConnection: a\r\n\r\n"
                         "2\r\nno\r\n0\r\nT: v\r\n\r\n"));
    add_outbound(LITERAL("PUT\0http\0" PEER_ADDRESS "\0/\0content-length\0004\0"), LITERAL("HTTP/1.0 200\r\n\r\nrest"));
    add_instance_requests();
    for (State__BucketOperation__Verb verb = 0; verb <= STATE__BUCKET_OPERATION__VERB__LIST_BUCKETS; verb++)
        add_bucket_requests(verb);
    STEP("\0a line", STEP_MESSAGE, WORKER_LOG);
    STEP("\377\377\377\1", STEP_MESSAGE, WORKER_BORROW);
    STEP("\0\20\1", STEP_MESSAGE, WORKER_GC_EVENT);
    end_seed();
}
