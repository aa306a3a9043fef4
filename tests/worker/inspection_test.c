/* The requests that look inside the VM. */
#include "tests/worker/driver.h"

static const Tenure__V1__FunctionDetails *find_function(const Tenure__V1__ModuleDetails *details, const char *name)
{
    for (size_t i = 0; i < details->n_functions; i++)
        if (strcmp(details->functions[i]->name, name) == 0)
            return details->functions[i];
    fail_msg("no function %s", name);
    return NULL;
}

static void a_module_shows_its_interface_and_what_is_compiled(void **state)
{
    (void)state;
    driver_start("jit.tier=baseline");
    expect_i32(CALL(.function = "next"));
    const Tenure__V1__ModuleDetails *details =
        expect_reply(request(WORKER_GET_MODULE, GUEST, NULL), &tenure__v1__module_details__descriptor);
    assert_string_equal(details->imports[0]->module, "wasi_snapshot_preview1");
    assert_string_equal(details->imports[0]->name, "fd_write");
    assert_string_equal(details->imports[0]->kind, "func");
    assert_string_equal(details->imports[0]->type, "(i32, i32, i32, i32) -> (i32)");
    assert_string_equal(details->exports[0]->kind, "memory");
    assert_string_equal(details->exports[0]->type, "2");
    assert_string_equal(find_function(details, "next")->tier, "baseline");
    assert_true(find_function(details, "next")->code_bytes > 0);
    assert_string_equal(find_function(details, "mirror")->tier, "none");
}

static void the_config_has_flags_offsets_constants_and_stubs(void **state)
{
    (void)state;
    driver_start("gc.pause_goal=2ms");
    const Tenure__V1__VmConfig *config =
        expect_reply(request(WORKER_GET_VM_CONFIG, 0, NULL), &tenure__v1__vm_config__descriptor);
    const char *goal = "";
    for (size_t i = 0; i < config->n_flags; i++)
        if (strcmp(config->flags[i]->key, "gc.pause_goal") == 0)
            goal = config->flags[i]->value;
    assert_string_equal(goal, "2ms");
    assert_true(config->n_offsets && config->n_constants && config->n_stubs && config->n_cpu_features);
}

static struct outcome *disassemble(uint64_t module, char *function)
{
    Tenure__V1__DisassembleRequest message = TENURE__V1__DISASSEMBLE_REQUEST__INIT;
    message.function = function;
    return request(WORKER_DISASSEMBLE, module, &message);
}

static const Tenure__V1__DisassembleResponse *expect_code(uint64_t module, char *function)
{
    return expect_reply(disassemble(module, function), &tenure__v1__disassemble_response__descriptor);
}

static bool has_note(const Tenure__V1__Code *code, const char *part)
{
    bool found = false;
    for (size_t i = 0; i < code->n_notes; i++) {
        assert_true(i == 0 || code->notes[i - 1]->offset <= code->notes[i]->offset);
        found |= strstr(code->notes[i]->text, part) != NULL;
    }
    return found;
}

static void code_comes_with_its_safepoints_and_traps(void **state)
{
    (void)state;
    driver_start("");
    assert_true(has_note(expect_code(GUEST, "keep")->code[0], "safepoint at line"));
    assert_true(has_note(expect_code(GUEST, "crash")->code[0], "trap: unreachable"));
    assert_string_equal(expect_code(GUEST, "8")->code[0]->name, "write");
    assert_true(expect_code(0, "")->code[0]->instructions.len > 0);
    expect_failure(disassemble(GUEST, "9999"), FAULT_NOT_FOUND, "9999");
    expect_failure(disassemble(GUEST, ""), FAULT_NOT_FOUND, "no function");
}

static struct outcome *inspect_heap(char *type)
{
    Tenure__V1__InspectHeapRequest message = TENURE__V1__INSPECT_HEAP_REQUEST__INIT;
    message.retainers_of = type;
    return request(WORKER_INSPECT_HEAP, 0, &message);
}

static void the_heap_shows_live_types_and_what_retains_them(void **state)
{
    (void)state;
    driver_start("");
    create_instance("a", 0);
    expect_response(CALL(.instance = "a", .function = "keep", .arguments = {"5000"}));
    expect_response(CALL(.function = "keep", .arguments = {"100"}));
    const Tenure__V1__InspectHeapResponse *heap =
        expect_reply(inspect_heap("bytes"), &tenure__v1__inspect_heap_response__descriptor);
    assert_true(heap->n_regions >= 5);
    assert_string_equal(heap->types[0]->name, "bytes");
    assert_int_equal(heap->types[0]->objects, 5000);
    assert_int_equal(heap->types[0]->bytes, 5000 * 1008);
    assert_int_equal(heap->n_retainers, 1);
    assert_int_equal(heap->retainers[0]->objects, 5000);
    assert_int_equal(heap->retainers[0]->n_steps, 3);
    assert_string_equal(heap->retainers[0]->steps[1], "node");
    expect_failure(inspect_heap("absent"), FAULT_NOT_FOUND, "absent");
}

static void collecting_frees_a_deleted_instances_objects(void **state)
{
    (void)state;
    driver_start("");
    create_instance("a", 0);
    expect_response(CALL(.instance = "a", .function = "keep", .arguments = {"5000"}));
    await(delete_instance("a"));
    Tenure__V1__CollectRequest message = TENURE__V1__COLLECT_REQUEST__INIT;
    const Tenure__V1__CollectResponse *collection =
        expect_reply(request(WORKER_COLLECT, 0, &message), &tenure__v1__collect_response__descriptor);
    assert_true(collection->before_bytes > 4 * MIB && collection->after_bytes < MIB);
    message.kind = "thorough";
    expect_failure(request(WORKER_COLLECT, 0, &message), FAULT_ARGUMENT, "young, mixed, mark or full");
}

static struct outcome *profile(uint32_t duration_ms, uint32_t hertz)
{
    Tenure__V1__ProfileRequest message = TENURE__V1__PROFILE_REQUEST__INIT;
    message.duration_ms = duration_ms;
    message.hertz = hertz;
    return request(WORKER_PROFILE, 0, &message);
}

static void a_profile_shows_running_calls_but_not_sleeping_ones(void **state)
{
    (void)state;
    driver_start("timeout=none");
    struct outcome *sleeper = CALL(.function = "echo", .input = "x", .streams = true);
    while (sleeper->transcript.size < strlen("[init]x"))
        receive();
    CALL(.function = "spin");
    for (bool is_only_spinning = false; !is_only_spinning; nap()) {
        const Tenure__V1__ProfileResponse *response =
            expect_reply(profile(50, 1000), &tenure__v1__profile_response__descriptor);
        assert_int_equal(response->period_ns, NS_PER_MS);
        is_only_spinning = response->n_samples == 1 && response->samples[0]->count > 1 &&
                           strcmp(response->functions[response->samples[0]->stack[0]], "spin") == 0;
    }
    struct outcome *endless = await_start(profile(600000, 0));
    expect_failure(profile(1, 1001), FAULT_ARGUMENT, "at most 1000 times a second");
    expect_failure(profile(600001, 0), FAULT_ARGUMENT, "at most 600000 ms");
    notify(WORKER_ABANDON, endless, 0, (struct bytes){0});
    expect_failure(endless, FAULT_CANCELLED, "the client has left");
}

static void replace_guest(struct bytes source)
{
    notify(WORKER_DROP, NULL, GUEST, (struct bytes){0});
    assert_int_equal(await(load(GUEST, source))->kind, FAULT_NONE);
}

static void a_tenant_has_one_profile_at_a_time(void **state)
{
    (void)state;
    driver_start("");
    struct outcome *first = profile(600000, 0), *second = profile(600000, 0);
    while (!first->is_answered && !second->is_answered)
        receive();
    expect_failure(first->is_answered ? first : second, FAULT_PRECONDITION, "being profiled already");
}

/* The outermost frame of a sample of a call that spins `depth` frames deep. */
static const char *outermost_frame(const char *depth)
{
    struct outcome *call = await_start(CALL(.function = "outer", .arguments = {depth}));
    for (;; nap()) {
        const Tenure__V1__ProfileResponse *response =
            expect_reply(profile(10, 1000), &tenure__v1__profile_response__descriptor);
        if (response->n_samples != 1 || response->samples[0]->count < 2)
            continue;
        notify(WORKER_CANCEL, call, 0, (struct bytes){0});
        await(call);
        assert_int_equal(response->samples[0]->n_stack, 128);
        return response->functions[response->samples[0]->stack[127]];
    }
}

static void a_sample_keeps_the_innermost_128_frames(void **state)
{
    (void)state;
    driver_start("timeout=none,jit.tier=baseline");
    replace_guest(bytes_of_string("(func $outer (export \"outer\") (param i32) (call $inner (local.get 0)))"
                                  "(func $inner (param i32) (loop (br_if 0 (i32.eq (local.get 0) (i32.const 2))))"
                                  "  (call $inner (i32.sub (local.get 0) (i32.const 1))))"));
    assert_string_equal(outermost_frame("128"), "outer");
    assert_string_equal(outermost_frame("129"), "inner");
}

/* An instance that holds `chains` leaves, each at the end of `length` objects of other types. */
static const Tenure__V1__InspectHeapResponse *retainers_of_chains(int chains, int length)
{
    struct buffer text = {0};
    buffer_printf(&text, "(rec (type $leaf (struct (field (mut i32))))");
    for (int i = 0; i < chains * length; i++)
        buffer_printf(&text, "(type (struct (field (mut anyref))))");
    buffer_printf(&text, ")");
    for (int chain = 0; chain < chains; chain++) {
        buffer_printf(&text, "(global anyref struct.new_default $leaf");
        for (int i = 1; i <= length; i++)
            buffer_printf(&text, " struct.new %d", chain * length + i);
        buffer_printf(&text, ")");
    }
    replace_guest(buffer_bytes(&text));
    buffer_free(&text);
    await(create_instance("a", 0));
    const Tenure__V1__InspectHeapResponse *heap =
        expect_reply(inspect_heap("leaf"), &tenure__v1__inspect_heap_response__descriptor);
    await(delete_instance("a"));
    return heap;
}

static void retaining_paths_are_cut_at_their_limits(void **state)
{
    (void)state;
    driver_start("");
    assert_int_equal(retainers_of_chains(20, 1)->n_retainers, 20);
    assert_int_equal(retainers_of_chains(21, 1)->n_retainers, 20);
    assert_string_equal(retainers_of_chains(1, 63)->retainers[0]->steps[0], "(root)");
    assert_string_equal(retainers_of_chains(1, 64)->retainers[0]->steps[0], "...");
}

static void a_long_listing_ends_at_its_timeout(void **state)
{
    (void)state;
    driver_start("");
    struct buffer text = {0};
    buffer_printf(&text, "(func (param");
    for (int i = 0; i < 1000; i++)
        buffer_printf(&text, " i32");
    buffer_printf(&text, "))");
    for (int i = 0; i < 20000; i++)
        buffer_printf(&text, "(export \"%d\" (func 0))", i);
    replace_guest(buffer_bytes(&text));
    buffer_free(&text);
    driver_configure("timeout=1ms");
    expect_failure(request(WORKER_GET_MODULE, GUEST, NULL), FAULT_DEADLINE, "`timeout`");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        WORKER_TEST(a_module_shows_its_interface_and_what_is_compiled),
        WORKER_TEST(the_config_has_flags_offsets_constants_and_stubs),
        WORKER_TEST(code_comes_with_its_safepoints_and_traps),
        WORKER_TEST(the_heap_shows_live_types_and_what_retains_them),
        WORKER_TEST(collecting_frees_a_deleted_instances_objects),
        WORKER_TEST(a_profile_shows_running_calls_but_not_sleeping_ones),
        WORKER_TEST(a_tenant_has_one_profile_at_a_time),
        WORKER_TEST(a_sample_keeps_the_innermost_128_frames),
        WORKER_TEST(retaining_paths_are_cut_at_their_limits),
        WORKER_TEST(a_long_listing_ends_at_its_timeout),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
