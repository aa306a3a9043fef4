/* What a state holds, and what restoring refuses. */
#include "runtime/exec/host_state.h"
#include "runtime/snapshot/format.h"
#include "tests/support/group.h"
#include "tests/support/saving.h"

#include <stdio.h>
#include <stdlib.h>

static void load_kinds(struct guest *guest)
{
    struct buffer source = read_test_file("tests/snapshot/kinds.wat");
    guest_make_durable(guest, buffer_bytes(&source));
    buffer_free(&source);
}

static struct guest *start_kinds(const char *settings)
{
    struct guest *guest = guest_open(settings);
    load_kinds(guest);
    return guest;
}

/* An image, and then changes of every kind. */
static struct buffer make_kinds(struct guest *guest)
{
    struct buffer state = {0};
    guest_call(guest, "fill", 0);
    assert_int_equal(guest_save(guest, &state), SAVED_IMAGE);
    guest_call(guest, "alter", 0);
    assert_int_equal(guest_save(guest, &state), SAVED_CHANGES);
    return state;
}

static void check_kinds(struct guest *guest, struct bytes state)
{
    guest_restore(guest, state);
    assert_int_equal(guest_call(guest, "check", 0), 0);
    assert_fault(guest, guest_try_call(guest, "use_data", NULL, 0), FAULT_TRAP, "out of bounds");
    assert_fault(guest, guest_try_call(guest, "use_elements", NULL, 0), FAULT_TRAP, "out of bounds");
}

static void everything_comes_back(void **settings)
{
    struct guest *guest = start_kinds(*settings);
    struct buffer state = make_kinds(guest), image = {0};
    check_kinds(guest, buffer_bytes(&state));
    assert_int_equal(guest_save(guest, &state), SAVED_NOTHING);

    load_kinds(guest); /* The first module stays, so nothing of this one has the same address. */
    check_kinds(guest, buffer_bytes(&state));

    assert_true(guest_try_instantiate(guest));
    guest_call(guest, "fill", 0);
    guest_call(guest, "alter", 0);
    assert_int_equal(guest_save(guest, &image), SAVED_IMAGE);
    check_kinds(guest, buffer_bytes(&image));
    buffer_free(&image);
    buffer_free(&state);
    guest_close(guest);
}

/* It was written on x86-64 by the first release with this format. Never write it again. */
static void version_1_still_opens(void **unused)
{
    (void)unused;
    struct guest *guest = start_kinds("");
    struct buffer state = read_test_file("tests/snapshot/kinds-1.state");
    check_kinds(guest, buffer_bytes(&state));
    buffer_free(&state);
    guest_close(guest);
}

static void damage_is_found_wherever_it_is(void **unused)
{
    (void)unused;
    struct guest *guest = start_kinds("");
    struct buffer state = make_kinds(guest);
    struct bytes rest = buffer_bytes(&state);
    struct record image;
    assert_true(record_take(&rest, &image, &guest->fault));
    for (size_t i = 0; i < state.size; i++) {
        state.data[i] ^= 1 << i % 8;
        assert_fault(guest, guest_try_restore(guest, buffer_bytes(&state)), FAULT_MALFORMED, "");
        state.data[i] ^= 1 << i % 8;
        if (i != image.whole.size)
            assert_fault(guest, guest_try_restore(guest, (struct bytes){state.data, i}), FAULT_MALFORMED, "cut short");
    }
    assert_fault(guest, guest_try_restore(guest, rest), FAULT_MALFORMED, "checksum");
    buffer_reserve(&state, rest.size);
    buffer_append(&state, state.data + image.whole.size, rest.size); /* The same changes, twice. */
    assert_fault(guest, guest_try_restore(guest, buffer_bytes(&state)), FAULT_MALFORMED, "checksum");
    state.data[offsetof(struct record_header, version)] = 2;
    assert_fault(guest, guest_try_restore(guest, buffer_bytes(&state)), FAULT_MALFORMED, "format version 2");
    buffer_free(&state);
    guest_close(guest);
}

static void append_record(struct buffer *state, const struct record *record, uint32_t *checksum)
{
    size_t start = state->size;
    buffer_append(state, &record->header, sizeof record->header);
    buffer_append(state, record->entries.data, record->entries.size);
    record_finish(state, start, record->header.kind, record->header.object_count, record->declarations, checksum);
}

/* Changes a few bytes of each record, and gives it the right checksum. */
static struct buffer forge(struct bytes state)
{
    struct buffer copy = {0}, forged = {0};
    buffer_append(&copy, state.data, state.size);
    uint32_t checksum = 0;
    struct record record;
    struct fault fault;
    for (struct bytes rest = buffer_bytes(&copy); record_take(&rest, &record, &fault);) {
        struct bytes part = random() % 4 ? record.entries : record.declarations;
        if (random() % 2)
            part.size = MIN(part.size, 200);
        for (long count = random() % 3; count > 0 && part.size; count--) {
            long at = part.data - copy.data + random() % (long)part.size;
            copy.data[at] = random() % 2 ? random() : random() % 40;
        }
        append_record(&forged, &record, &checksum);
    }
    buffer_free(&copy);
    return forged;
}

/* Whatever is accepted must be a heap that the guest, the collector and saving can all work with. */
static void forged_states_are_refused_or_sound(void **unused)
{
    (void)unused;
    enum { FORGERIES = 3000 };
    srandom(1);
    struct guest *guest = start_kinds("memory=64MiB gc.verify=true jit.tier=optimized");
    struct buffer state = make_kinds(guest);
    unsigned refused = 0;
    for (unsigned i = 0; i < FORGERIES; i++) {
        struct buffer forged = forge(buffer_bytes(&state));
        if (guest_try_restore(guest, buffer_bytes(&forged))) {
            guest_try_call(guest, "check", NULL, 0);
            if (i % 16 == 0)
                guest_try_call(guest, "alter", NULL, 0);
            guest_save(guest, &forged);
            guest_restore(guest, buffer_bytes(&forged));
        } else {
            assert_true(guest->fault.kind == FAULT_MALFORMED || guest->fault.kind == FAULT_OUT_OF_MEMORY);
            refused++;
        }
        buffer_free(&forged);
    }
    assert_in_range(refused, FORGERIES / 4, FORGERIES - FORGERIES / 8);
    buffer_free(&state);
    guest_close(guest);
}

static void each_reference_is_checked(void **unused)
{
    (void)unused;
    static const char module[] =
        "(module (rec (type (struct (field (ref 1)) (field (mut anyref)))) (type (struct))) (type (array (mut i8)))"
        "  (global (ref 1) (struct.new 1)) (global (mut (ref null 0)) (ref.null 0))"
        "  (global (mut funcref) (ref.null func)) (global (ref 1) (struct.new 1))"
        "  (table 1 (ref 1) (struct.new 1)) (table 1 funcref)"
        "  (func (global.set 1 (struct.new 0 (global.get 0) (ref.null any))) (global.set 2 (ref.null func))"
        "    (table.set 0 (i32.const 0) (global.get 0)) (table.set 1 (i32.const 0) (ref.null func))))";
    const struct {
        uint32_t object_count;
        struct bytes declarations, entries;
        const char *message;
    } cases[] = {
        {1, LITERAL("\0\0"), LITERAL("\1\2\4\15\13\0"), NULL},
        {1, LITERAL("\0\2"), LITERAL("\1\2\4\15"), "not of the type"},
        {0, LITERAL(""), LITERAL("\1\2\5"), "not of the type"},
        {0, LITERAL(""), LITERAL("\1\2\4"), "not declared"},
        {0, LITERAL(""), LITERAL("\1\0\3"), "constant"},
        {0, LITERAL(""), LITERAL("\1\4\2"), "never does"},
        {0, LITERAL(""), LITERAL("\1\3\1\0"), "module lacks"},
        {1, LITERAL("\0\0"), LITERAL("\15\0\0"), "not of the type"},
        {1, LITERAL("\0\0"), LITERAL("\15\23\0"), "never gives"},
        {1, LITERAL("\0\0"), LITERAL("\1\2\4"), "no contents"},
        {1, LITERAL("\0\0"), LITERAL("\15\13\0\7\1\0\3"), "immutable"},
        {1, LITERAL("\0\4"), LITERAL("\15"), "wrong kind"},
        {1, LITERAL("\2\4\377\377\377\377\7"), LITERAL("\15"), "longer than"},
        {1, LITERAL("\2\4\1"), LITERAL("\15x\10\1\1\1y"), "out of range"},
        {2, LITERAL("\0\0\14\2\0"), LITERAL("\15\13\10"), "not of the type"},
        {1, LITERAL("\14\2\1"), LITERAL("\2\0\1\4\15\0"), "not its own"},
        {1, LITERAL("\14\0\1"), LITERAL("\2\0\1\4\15\0"), "may not hold null"},
        {1, LITERAL("\14\0\1"), LITERAL("\2\0\2\4\15\3"), "wrong size"},
    };
    struct guest *guest = guest_open("");
    guest_make_durable(guest, bytes_of_string(module));
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        struct record record = {
            {.kind = RECORD_IMAGE, .object_count = cases[i].object_count}, cases[i].entries, cases[i].declarations};
        struct buffer state = {0};
        append_record(&state, &record, &(uint32_t){0});
        if (cases[i].message)
            assert_fault(guest, guest_try_restore(guest, buffer_bytes(&state)), FAULT_MALFORMED, cases[i].message);
        else
            guest_restore(guest, buffer_bytes(&state));
        buffer_free(&state);
    }
    guest_close(guest);
}

static void a_group_is_named_by_its_members(void **unused)
{
    (void)unused;
    static const char *const members[] = {
        "(module (type $t (struct (field i32))) (global (export \"c\") (ref $t) (struct.new $t (i32.const 1)))"
        "  (memory (export \"m\") 1) (global (export \"g\") (mut anyref) (ref.null any)))",
        "(module (type $f (func (result i32))) (type $t (struct (field i32)))"
        "  (type $box (struct (field (mut (ref $t))) (field (ref $t)) (field (ref $f))))"
        "  (import \"a\" \"g\" (global $g (mut anyref))) (import \"a\" \"c\" (global $c (ref $t)))"
        "  (import \"a\" \"m\" (memory 1)) (global $own (ref $t) (struct.new $t (i32.const 20)))"
        "  (global $count (mut i32) (i32.const 0)) (func $f (type $f) (i32.const 300)) (elem declare func $f)"
        "  (func (export \"set\") (global.set $g (struct.new $box (global.get $c) (global.get $own) (ref.func $f)))"
        "    (global.set $count (i32.const 4000)) (i32.store (i32.const 8) (i32.const 50000)))"
        "  (func (export \"sum\") (result i32) (local $b (ref $box))"
        "    (local.set $b (ref.cast (ref $box) (global.get $g)))"
        "    (i32.add (struct.get $t 0 (struct.get $box 0 (local.get $b)))"
        "             (struct.get $t 0 (struct.get $box 1 (local.get $b))))"
        "    (i32.add (call_ref $f (struct.get $box 2 (local.get $b))))"
        "    (i32.add (global.get $count)) (i32.add (i32.load (i32.const 8)))))",
    };
    struct guest *guest = guest_open("");
    struct arena arena = arena_open(NULL);
    struct named_group group = {.source.is_durable = true, .arena = &arena};
    assert_true(group_add(&group, guest->thread, bytes_of_string(members[0]), &guest->fault));
    assert_true(group_register(&group, bytes_of_string("a"), 0, &guest->fault));
    assert_true(group_add(&group, guest->thread, bytes_of_string(members[1]), &guest->fault));
    guest->module = group.module;
    assert_true(guest_try_instantiate(guest));
    struct buffer state = {0};
    guest_call(guest, "set", 0);
    guest_save(guest, &state);
    guest_restore(guest, buffer_bytes(&state));
    assert_int_equal(guest_call(guest, "sum", 0), 54321);
    buffer_free(&state);
    guest_close(guest);
    arena_close(&arena);
}

/* Host state that is a text, whose changes are what has been appended. */
static struct text_state {
    struct host_state state;
    char text[16];
    size_t saved;
} host;

static bool save_text(struct host_state *state, struct buffer *out, enum save_extent extent, struct fault *fault)
{
    (void)state, (void)fault;
    size_t from = extent == SAVE_WHOLE ? 0 : host.saved;
    host.saved = strlen(host.text);
    buffer_append(out, host.text + from, host.saved - from);
    return true;
}

static bool restore_text(struct host_state *state, struct thread *thread, struct bytes saved, struct fault *fault)
{
    (void)state, (void)thread, (void)fault;
    host.saved += (size_t)snprintf(host.text + host.saved, 8, "%.*s|", (int)saved.size, saved.data);
    return true;
}

static void keep(struct host_state *state)
{
    (void)state;
}

static void host_state_saves_its_part(void **unused)
{
    (void)unused;
    struct guest *guest = guest_open("");
    struct buffer state = {0};
    guest_make_durable(guest, bytes_of_string("(module)"));
    host = (struct text_state){{.release = keep, .save = save_text, .restore = restore_text}, "one"};
    guest->instance = vm_instantiate(guest->thread, guest->module, &host.state, &guest->fault);
    assert_int_equal(guest_save(guest, &state), SAVED_IMAGE);
    assert_int_equal(guest_save(guest, &state), SAVED_NOTHING);
    snprintf(host.text, sizeof host.text, "onetwo");
    assert_int_equal(guest_save(guest, &state), SAVED_CHANGES);
    host.saved = 0;
    assert_non_null(vm_restore(guest->thread, guest->module, &host.state, buffer_bytes(&state), &guest->fault));
    assert_string_equal(host.text, "one|two|");
    assert_fault(guest, guest_try_restore(guest, buffer_bytes(&state)), FAULT_MALFORMED, "host functions");
    buffer_free(&state);
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        TEST_WITH(everything_comes_back, "jit.tier=baseline"),
        TEST_WITH(everything_comes_back, "jit.tier=optimized"),
        TEST_WITH(everything_comes_back, "gc.stress=true gc.verify=true"),
        cmocka_unit_test(version_1_still_opens),
        cmocka_unit_test(damage_is_found_wherever_it_is),
        cmocka_unit_test(forged_states_are_refused_or_sound),
        cmocka_unit_test(each_reference_is_checked),
        cmocka_unit_test(a_group_is_named_by_its_members),
        cmocka_unit_test(host_state_saves_its_part),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
