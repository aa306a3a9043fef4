/* The state service and the store under it, with the test in the place of a worker. */
#include "base/text.h"
#include "daemon/data/store_service.h"
#include "daemon/store/instances.h"
#include "daemon/store/schema.h"
#include "daemon/store/transaction.h"
#include "daemon/supervisor/request.h"
#include "proto/message.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

enum { MOST_ANSWERS = 4096 };

/* A worker's end of the stream. Messages queue both ways, as they do in the socket. */
struct peer_worker {
    struct process process;
    struct stream_set set;
    struct frames frames;
    struct buffer to_daemon, to_worker;
    uint64_t asked, answered;
    State__Answer *answers[MOST_ANSWERS];
    struct buffer data[MOST_ANSWERS];
};

static struct {
    char folder[32];
    uv_loop_t loop;
    struct work_queue changes, reads;
    struct store *store;
    struct data data;
    struct tenant *tenants[2];
    struct peer_worker workers[2];
} world;

static struct peer_worker *const first = &world.workers[0], *const second = &world.workers[1];
static const char source[] = "(module)";
static char digest[DIGEST_SIZE];

static void send_to_worker(struct stream_set *set, struct worker_header header, struct bytes body)
{
    worker_message_append(&CONTAINER_OF(set, struct peer_worker, process.streams.set)->to_worker, header, body);
}

static void send_to_daemon(struct stream_set *set, struct worker_header header, struct bytes body)
{
    worker_message_append(&CONTAINER_OF(set, struct peer_worker, set)->to_daemon, header, body);
}

static bool take_answer(struct frames *frames, struct bytes head, struct buffer *data)
{
    struct peer_worker *worker = CONTAINER_OF(frames, struct peer_worker, frames);
    struct fault fault;
    State__Answer *answer = message_decode(&state__answer__descriptor, head, &fault);
    size_t slot = answer->number % MOST_ANSWERS;
    message_free(worker->answers[slot]);
    buffer_free(&worker->data[slot]);
    worker->answers[slot] = answer;
    worker->data[slot] = *data;
    *data = (struct buffer){0};
    worker->answered++;
    return true;
}

static enum fault_kind on_opened(struct stream_set *set, uint32_t number, uint64_t service, struct bytes head)
{
    static const struct frames_hooks hooks = {take_answer};
    (void)service, (void)head;
    frames_attach(&CONTAINER_OF(set, struct peer_worker, set)->frames, &hooks, NULL, set, number);
    return FAULT_NONE;
}

static void deliver(struct buffer *queue, struct stream_set *set)
{
    struct buffer taken = *queue;
    struct bytes input = buffer_bytes(&taken), body;
    *queue = (struct buffer){0};
    for (struct worker_header header; worker_message_take(&input, &header, &body);)
        assert_true(stream_set_receive(set, &header, body));
    buffer_free(&taken);
}

static void exchange(struct peer_worker *worker)
{
    while (worker->to_daemon.size || worker->to_worker.size) {
        deliver(&worker->to_daemon, &worker->process.streams.set);
        deliver(&worker->to_worker, &worker->set);
    }
}

static void start_worker(struct peer_worker *worker, struct tenant *tenant)
{
    static const struct stream_set_hooks daemon_hooks = {send_to_worker}, worker_hooks = {send_to_daemon, on_opened};
    worker->process.tenant = tenant;
    tenant->worker = &worker->process;
    stream_set_init(&worker->process.streams.set, &daemon_hooks, STREAM_DAEMON, 0);
    stream_set_init(&worker->set, &worker_hooks, STREAM_WORKER, 0);
    assert_true(store_service_open(&world.data, &worker->process, true));
    exchange(worker);
}

static void end_worker(struct peer_worker *worker)
{
    stream_set_close(&worker->process.streams.set, FAULT_UNAVAILABLE);
    stream_set_close(&worker->set, FAULT_UNAVAILABLE);
    for (size_t i = 0; i < MOST_ANSWERS; i++) {
        message_free(worker->answers[i]);
        buffer_free(&worker->data[i]);
    }
    memset(worker, 0, sizeof *worker);
}

static uint64_t ask(struct peer_worker *worker, State__Request request, struct bytes bytes)
{
    struct buffer data = {0};
    buffer_append(&data, bytes.data, bytes.size);
    request.base = ((State__Request)STATE__REQUEST__INIT).base;
    request.number = worker->asked++;
    assert_true(frames_send(&worker->frames, &request.base, &data));
    exchange(worker);
    return request.number % MOST_ANSWERS;
}

static void settle(struct peer_worker *worker)
{
    while (worker->answered < worker->asked) {
        uv_run(&world.loop, UV_RUN_ONCE);
        exchange(worker);
    }
}

static State__Answer *await(struct peer_worker *worker, uint64_t slot)
{
    settle(worker);
    return worker->answers[slot];
}

struct change_to_make {
    const char *name, *key;
    uint64_t sequence, reply_size;
    bool replaces;
    struct bytes data;
};

static uint64_t commit(struct peer_worker *worker, struct change_to_make change)
{
    State__Instance instance = STATE__INSTANCE__INIT;
    State__Commit request = STATE__COMMIT__INIT;
    instance.name = instance.id = (char *)change.name;
    instance.module = "m";
    instance.digest = digest;
    instance.sequence = change.sequence;
    request.instance = &instance;
    request.replaces = change.replaces;
    request.key = change.key ? (char *)change.key : "";
    request.reply_size = change.reply_size;
    return ask(worker, (State__Request){.kind_case = STATE__REQUEST__KIND_COMMIT, .commit = &request}, change.data);
}

#define COMMIT(worker, ...) commit(worker, (struct change_to_make){__VA_ARGS__})

static uint64_t read_state(struct peer_worker *worker, const char *name)
{
    State__Read request = STATE__READ__INIT;
    request.name = (char *)name;
    return ask(worker, (State__Request){.kind_case = STATE__REQUEST__KIND_READ, .read = &request}, (struct bytes){0});
}

static uint64_t delete_instance(struct peer_worker *worker, const char *name)
{
    State__Delete request = STATE__DELETE__INIT;
    request.name = (char *)name;
    return ask(worker, (State__Request){.kind_case = STATE__REQUEST__KIND_DELETION, .deletion = &request},
               (struct bytes){0});
}

static void expect_data(struct peer_worker *worker, uint64_t slot, struct bytes expected)
{
    assert_int_equal(await(worker, slot)->fault, FAULT_NONE);
    assert_true(bytes_equal(buffer_bytes(&worker->data[slot]), expected));
}

static void expect_fault(struct peer_worker *worker, uint64_t slot, enum fault_kind kind, const char *fragment)
{
    assert_int_equal(await(worker, slot)->fault, kind);
    assert_non_null(strstr(worker->answers[slot]->message, fragment));
}

/* Behind the store's back. */
static int64_t sql(const char *statement)
{
    char path[64];
    struct fault fault;
    int64_t number;
    snprintf(path, sizeof path, "%s/tenure.db", world.folder);
    struct database *database = database_open(path, &fault);
    assert_true(database_read_number(database, statement, &number, &fault));
    database_close(database);
    return number;
}

/* It declares the module `m`. */
static struct tenant *add_tenant(const char *name)
{
    struct fault fault;
    struct tenant *tenant = tenant_new(&world.loop, name, &fault);
    tenant_set_spec(tenant, &(struct tenant_spec){.settings = settings_default()});
    assert_true(store_put_tenant(world.store, &(struct tenant_record){name, .settings = ""}, &fault));
    struct module_entry *module = module_entry_new("m", &fault);
    module->source = module_bytes_new(&fault);
    module->size = strlen(source);
    buffer_append(&module->source->bytes, source, module->size);
    TEXT_COPY(module->digest, digest);
    assert_true(index_reserve(&tenant->declared_modules, 1, &fault));
    index_insert(&tenant->declared_modules, module);
    return tenant;
}

static int set_up(void **state)
{
    (void)state;
    struct fault fault;
    TEXT_COPY(world.folder, "/tmp/tenure-state-XXXXXX");
    digest_of(bytes_of_string(source), digest);
    uv_loop_init(&world.loop);
    work_queue_init(&world.changes, &world.loop);
    work_queue_init(&world.reads, &world.loop);
    world.store = store_open(mkdtemp(world.folder), &fault);
    data_init(&world.data, world.store, &world.changes, &world.reads);
    start_worker(first, world.tenants[0] = add_tenant("a"));
    start_worker(second, world.tenants[1] = add_tenant("b"));
    return 0;
}

static int tear_down(void **state)
{
    (void)state;
    uv_run(&world.loop, UV_RUN_DEFAULT);
    for (size_t i = 0; i < COUNT_OF(world.tenants); i++)
        end_worker(&world.workers[i]);
    for (size_t i = 0; i < COUNT_OF(world.tenants); i++) {
        assert_int_equal(world.tenants[i]->data_traffic.used, 0);
        assert_int_equal(world.tenants[i]->references, 1);
        tenant_release(world.tenants[i]);
    }
    store_close(world.store);
    uv_loop_close(&world.loop);
    static const char *const files[] = {"tenure.db", "reserve", ""};
    for (size_t i = 0; i < COUNT_OF(files); i++) {
        char path[64];
        snprintf(path, sizeof path, "%s/%s", world.folder, files[i]);
        assert_int_equal(remove(path), 0);
    }
    return 0;
}

static void random_commits_give_the_state_of_a_model(void **state)
{
    (void)state;
    static uint8_t noise[3 * MIB];
    static const char *const names[] = {"x", "y", "z"};
    static const size_t sizes[] = {1, 40, 40, 300, 1400, 5000};
    struct buffer models[COUNT_OF(names)] = {0};
    uint64_t sequences[COUNT_OF(names)] = {0};
    unsigned seed = 1;
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)rand_r(&seed);
    for (int step = 0; step < 2000; step++) {
        size_t which = rand_r(&seed) % COUNT_OF(names), choice = rand_r(&seed) % 100;
        size_t bound = sizes[rand_r(&seed) % COUNT_OF(sizes)];
        size_t size = step % 500 == 7 ? 2 * MIB + 1 : rand_r(&seed) % bound;
        struct bytes change = {noise + rand_r(&seed) % MIB, size};
        if (choice < 8)
            buffer_free(&models[which]);
        if (choice < 2) {
            delete_instance(first, names[which]);
            sequences[which] = 0;
        } else if (choice < 92) {
            COMMIT(first, names[which], .sequence = ++sequences[which], .replaces = choice < 8, .data = change);
            buffer_append(&models[which], change.data, change.size);
        } else {
            settle(first);
            expect_data(first, read_state(first, names[which]), buffer_bytes(&models[which]));
            assert_int_equal(world.tenants[0]->usage.instance_bytes, align_up(models[0].size, KIB) +
                                                                         align_up(models[1].size, KIB) +
                                                                         align_up(models[2].size, KIB));
            assert_int_equal(world.tenants[0]->usage.instances, !!sequences[0] + !!sequences[1] + !!sequences[2]);
        }
    }
    settle(first);
    assert_int_equal(await(second, read_state(second, "x"))->n_instances, 0);
    for (size_t i = 0; i < COUNT_OF(models); i++)
        buffer_free(&models[i]);
}

static void a_refusal_fails_its_successors_and_no_neighbour(void **state)
{
    (void)state;
    static const uint8_t block[KIB];
    world.tenants[0]->spec.settings.max_state = 2047;
    world.tenants[0]->spec.settings.max_instances = 2;
    COMMIT(first, "x", .sequence = 1, .data = bytes_of_string("12345"));
    uint64_t twin = COMMIT(first, "x", .sequence = 1);
    uint64_t too_large = COMMIT(first, "x", .sequence = 2, .data = {block, KIB - 4});
    uint64_t successor = COMMIT(first, "x", .sequence = 3);
    COMMIT(first, "y", .sequence = 1);
    expect_fault(first, COMMIT(first, "z", .sequence = 1), FAULT_LIMIT, "`max_instances` of 2");
    expect_fault(first, twin, FAULT_ALREADY_EXISTS, "exists");
    expect_fault(first, too_large, FAULT_LIMIT, "`max_state` is 2047");
    expect_fault(first, successor, FAULT_UNAVAILABLE, "earlier change");
    expect_data(first, read_state(first, "x"), bytes_of_string("12345"));

    world.tenants[0]->spec.settings.max_state = 1;
    await(first, COMMIT(first, "x", .sequence = 2, .replaces = true, .data = {block, KIB}));
    expect_data(first, read_state(first, "x"), (struct bytes){block, KIB});
    expect_fault(first, COMMIT(first, "../y", .sequence = 1), FAULT_ARGUMENT, "name");
    expect_fault(first, COMMIT(first, "x", "key", .sequence = 3, .reply_size = 1), FAULT_INTERNAL, "malformed");
}

static void an_error_of_the_database_fails_one_commit(void **state)
{
    (void)state;
    sql("CREATE TRIGGER broken AFTER UPDATE ON instances WHEN new.name = 'y' BEGIN SELECT raise(FAIL, 'no'); END");
    COMMIT(first, "w", .sequence = 1);
    COMMIT(first, "x", .sequence = 1, .data = bytes_of_string("before"));
    uint64_t broken = COMMIT(first, "y", .sequence = 1, .data = bytes_of_string("lost"));
    COMMIT(first, "z", .sequence = 1, .data = bytes_of_string("after"));
    expect_fault(first, broken, FAULT_INTERNAL, "database");
    expect_data(first, read_state(first, "x"), bytes_of_string("before"));
    expect_data(first, read_state(first, "z"), bytes_of_string("after"));
    assert_int_equal(await(first, read_state(first, "y"))->n_instances, 0);
    assert_int_equal(world.tenants[0]->usage.instances, 3);
    assert_int_equal(world.tenants[0]->usage.instance_bytes, 2 * KIB);
}

static void a_new_worker_reads_all_that_the_dead_one_sent(void **state)
{
    (void)state;
    for (uint64_t sequence = 1; sequence <= 1000; sequence++)
        COMMIT(first, "x", .sequence = sequence, .data = bytes_of_string("."));
    end_worker(first);
    start_worker(first, world.tenants[0]);
    assert_int_equal(await(first, read_state(first, "x"))->instances[0]->sequence, 1000);
}

static void a_pile_of_commits_does_not_hold_up_another_tenant(void **state)
{
    (void)state;
    for (uint64_t sequence = 1; sequence <= 4000; sequence++)
        COMMIT(first, "x", .sequence = sequence);
    assert_int_equal(await(second, COMMIT(second, "x", .sequence = 1))->fault, FAULT_NONE);
    assert_in_range(world.tenants[0]->store_queues[STORE_QUEUE_WRITES].finished, 1, 2000);
    settle(first);
}

static uint64_t find_reply(struct peer_worker *worker, const char *name, const char *key)
{
    State__FindReply request = STATE__FIND_REPLY__INIT;
    request.name = (char *)name;
    request.key = (char *)key;
    return ask(worker, (State__Request){.kind_case = STATE__REQUEST__KIND_FIND_REPLY, .find_reply = &request},
               (struct bytes){0});
}

static void a_reply_is_kept_until_it_expires_or_its_instance_goes(void **state)
{
    (void)state;
    await(first, COMMIT(first, "x", "k", .sequence = 1, .reply_size = 5, .data = bytes_of_string("statereply")));
    int64_t charged = world.tenants[0]->usage.instance_bytes;
    expect_data(first, read_state(first, "x"), bytes_of_string("state"));
    expect_data(first, find_reply(first, "x", "k"), bytes_of_string("reply"));
    expect_data(first, find_reply(first, "x", "other"), (struct bytes){0});
    sql("UPDATE replies SET expires_unix_ms = expires_unix_ms - 24 * 3600 * 1000");
    expect_data(first, find_reply(first, "x", "k"), (struct bytes){0});
    await(first, COMMIT(first, "x", "k", .sequence = 2, .reply_size = 5, .data = bytes_of_string("again")));
    expect_data(first, find_reply(first, "x", "k"), bytes_of_string("again"));
    assert_int_equal(world.tenants[0]->usage.instance_bytes, charged);
    await(first, delete_instance(first, "x"));
    assert_int_equal(world.tenants[0]->usage.instance_bytes, 0);
    assert_int_equal(sql("SELECT count(*) FROM replies"), 0);
}

static void a_missing_chunk_is_reported(void **state)
{
    (void)state;
    static const uint8_t large[2 * MIB];
    await(first, COMMIT(first, "x", .sequence = 1, .data = {large, sizeof large}));
    sql("DELETE FROM instance_chunks WHERE start = 0");
    expect_fault(first, read_state(first, "x"), FAULT_PRECONDITION, "damaged");
    assert_int_equal(await(first, delete_instance(first, "x"))->n_instances, 1);
}

static void a_declared_version_lasts_as_long_as_its_instances(void **state)
{
    (void)state;
    struct fault fault;
    State__ReadModule version = STATE__READ_MODULE__INIT;
    State__Request request = {.kind_case = STATE__REQUEST__KIND_READ_MODULE, .read_module = &version};
    version.name = "m";
    expect_data(first, ask(first, request, (struct bytes){0}), bytes_of_string(source));
    await(first, COMMIT(first, "x", .sequence = 1));
    module_index_free(&world.tenants[0]->declared_modules);
    assert_true(store_claim(world.store, &(struct declarations){0}, &fault));
    expect_fault(first, ask(first, request, (struct bytes){0}), FAULT_NOT_FOUND, "no module");
    version.digest = digest;
    expect_data(first, ask(first, request, (struct bytes){0}), bytes_of_string(source));
    await(first, delete_instance(first, "x"));
    expect_fault(first, ask(first, request, (struct bytes){0}), FAULT_NOT_FOUND, "no version");
    expect_fault(first, COMMIT(first, "x", .sequence = 1), FAULT_UNAVAILABLE, "replaced or deleted");
}

static void a_deleted_tenant_leaves_nothing_to_its_namesake(void **state)
{
    (void)state;
    struct fault fault;
    await(first, COMMIT(first, "x", "k", .sequence = 1, .reply_size = 1, .data = bytes_of_string("secret")));
    work_queue_hold(&world.changes);
    uint64_t late = COMMIT(first, "y", .sequence = 1);
    assert_true(store_delete_tenant(world.store, "a", &fault));
    world.tenants[0]->is_deleted = true;
    tenant_release(add_tenant("a"));
    work_queue_release(&world.changes);
    expect_fault(first, late, FAULT_NOT_FOUND, "deleted");
    assert_int_equal(sql("SELECT (SELECT count(*) FROM instances) + (SELECT count(*) FROM replies) +"
                         "  (SELECT count(*) FROM module_parts) + (SELECT count(*) FROM usage)"),
                     0);
}

static void folding_keeps_its_free_pages_and_deleting_gives_them_back(void **state)
{
    (void)state;
    static uint8_t zeros[20 * MIB];
    for (uint64_t sequence = 1; sequence <= 3; sequence++) {
        uint64_t slot = COMMIT(first, "x", .sequence = sequence, .replaces = sequence == 3, .data = {zeros, 20 * MIB});
        assert_int_equal(await(first, slot)->fault, FAULT_NONE);
    }
    assert_true(sql("PRAGMA freelist_count") > 5000);
    await(first, delete_instance(first, "x"));
    assert_true(sql("PRAGMA page_count") < 100);
}

static void a_store_that_charged_by_the_byte_is_migrated(void **state)
{
    (void)state;
    struct fault fault;
    await(first, COMMIT(first, "x", .sequence = 1, .data = bytes_of_string("12345")));
    sql("UPDATE usage SET instance_bytes = 5");
    sql("PRAGMA user_version = 7");
    assert_true(schema_migrate(&store_schema, world.store->writer, &fault));
    assert_int_equal(sql("SELECT instance_bytes FROM usage"), KIB);
}

struct waiting_call {
    struct request request;
    uint64_t id;
    bool has_ended;
};

static void on_call_ended(struct request *request, const struct fault *fault, struct bytes body)
{
    assert_null(fault);
    assert_true(bytes_equal(body, bytes_of_string("reply")));
    assert_int_equal(sql("SELECT count(*) FROM instances"), 1);
    CONTAINER_OF(request, struct waiting_call, request)->has_ended = true;
}

static void begin_call(struct waiting_call *call)
{
    static const struct request_hooks hooks = {on_call_ended};
    struct fault fault;
    *call = (struct waiting_call){{&hooks, .worker = &first->process, .number = 1}};
    list_init(&call->request.link);
    process_streams_init(&call->request.streams, &first->process, 1);
    assert_true(slots_take(&first->process.slots, &call->request, &call->request.slot, &fault));
    call->id = WORKER_SLOTS + call->request.slot;
}

static void hold_reply(uint64_t commit, const struct waiting_call *call)
{
    State__HeldReply held = STATE__HELD_REPLY__INIT;
    held.commit = commit;
    held.request = call->id;
    ask(first, (State__Request){.kind_case = STATE__REQUEST__KIND_HELD_REPLY, .held_reply = &held},
        bytes_of_string("reply"));
    first->answered++;
}

static void a_held_reply_goes_out_only_when_its_own_commit_is_stored(void **state)
{
    (void)state;
    struct waiting_call call;
    begin_call(&call);
    uint64_t refused = COMMIT(first, "x", .sequence = 2);
    hold_reply(refused, &call);
    expect_fault(first, refused, FAULT_UNAVAILABLE, "deleted");
    hold_reply(refused, &call);
    uint64_t other = COMMIT(first, "x", .sequence = 1);
    hold_reply(refused, &call);
    assert_int_equal(await(first, other)->answered_request, 0);
    uint64_t own = COMMIT(first, "x", .sequence = 2);
    hold_reply(own, &call);
    assert_false(call.has_ended);
    assert_int_equal(await(first, own)->answered_request, call.id);
    assert_true(call.has_ended);
    slots_free(&first->process.slots);
}

#define TEST(function) cmocka_unit_test_setup_teardown(function, set_up, tear_down)

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST(random_commits_give_the_state_of_a_model),
        TEST(a_refusal_fails_its_successors_and_no_neighbour),
        TEST(an_error_of_the_database_fails_one_commit),
        TEST(a_new_worker_reads_all_that_the_dead_one_sent),
        TEST(a_pile_of_commits_does_not_hold_up_another_tenant),
        TEST(a_reply_is_kept_until_it_expires_or_its_instance_goes),
        TEST(folding_keeps_its_free_pages_and_deleting_gives_them_back),
        TEST(a_store_that_charged_by_the_byte_is_migrated),
        TEST(a_held_reply_goes_out_only_when_its_own_commit_is_stored),
        TEST(a_missing_chunk_is_reported),
        TEST(a_declared_version_lasts_as_long_as_its_instances),
        TEST(a_deleted_tenant_leaves_nothing_to_its_namesake),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
