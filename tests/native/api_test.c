/* What a plug-in can do through tenure/native.h. Every test runs in both tiers, with the heap checked. */
#include "runtime/imports/plugin.h"
#include "tests/support/guest.h"

#include <stdio.h>

#define REF(value) ((tenure_value){.ref = (value)})
#define I32(value) ((tenure_value){.i32 = (value)})

/* What the import `test.hook` does. */
static tenure_ref (*hook)(tenure_call *call, tenure_ref argument);
static const char *tier;

static tenure_ref call_hook(tenure_call *call, tenure_ref argument)
{
    return hook(call, argument);
}

/* More parameters of each class than either target has registers for. */
static void mix(tenure_call *call, int32_t a, double b, int64_t c, float d, tenure_ref e, const uint8_t *v, int32_t f,
                int32_t g, int64_t h, int32_t i, double j, double k, double l, double m, double n, double o, float p,
                double q, tenure_value *results)
{
    results[0].i64 = a + 10 * c + 100 * f + 1000 * g + 10000 * h + 100000 * i;
    results[1].f64 = b + 10 * d + 100 * (j + k + l + m + n + o) + 1e4 * p + 1e5 * q;
    results[2].ref = tenure_i31_new(call, tenure_i31_get(call, e) - 1);
    for (int lane = 0; lane < 16; lane++)
        results[3].v128[lane] = v[15 - lane];
}

static float halve(tenure_call *call, float value)
{
    if (value < 0)
        tenure_trap(call, "%.0f is negative", value);
    return tenure_i31_new(call, 1) ? 0 : value / 2;
}

static const struct tenure_function functions[] = {
    TENURE_FUNCTION("test", "hook", "r:r", call_hook, 0),
    TENURE_FUNCTION("test", "mix", "iFIfrviiIiFFFFFFfF:IFrv", mix, 0),
    TENURE_FUNCTION("test", "halve", "f:f", halve, TENURE_LEAF),
};

static const char source[] =
    "(type $bytes (array (mut i8))) (type $longs (array i64))"
    "(type $pair (struct (field (mut i16)) (field f64) (field (mut (ref null $bytes)))))"
    "(type $pairs (array (mut (ref null $pair))))"
    "(type $class (struct (field i32))) (type $object (struct (field (ref $class)) (field i32)))"
    "(type $unary (func (param i32) (result i32)))"
    "(import \"test\" \"hook\" (func $hook (param anyref) (result anyref)))"
    "(import \"test\" \"hook\" (func $hook_pair (param funcref) (result (ref $pair))))"
    "(import \"test\" \"mix\" (func $mix (param i32 f64 i64 f32 i31ref v128 i32 i32 i64 i32)"
    "  (param f64 f64 f64 f64 f64 f64 f32 f64) (result i64 f64 i31ref v128)))"
    "(import \"test\" \"halve\" (func $halve (param f32) (result f32)))"
    "(import \"tenure\" \"gc\" (func $gc))"
    "(tag $oops (export \"oops\") (param i32 (ref null $bytes)))"
    "(global $class (ref $class) (struct.new $class (i32.const 7)))"
    "(export \"gc\" (func $gc))"
    "(func (export \"run\") (drop (call $hook (ref.null any))))"
    "(func (export \"pair\") (result i32)"
    "  (array.len (struct.get $pair 2 (call $hook_pair (ref.func $double)))))"
    "(func (export \"object\") (result i32)"
    "  (struct.get $class 0 (struct.get $object 0 (ref.cast (ref $object)"
    "    (call $hook (struct.new $object (global.get $class) (i32.const 1)))))))"
    "(func $double (export \"double\") (type $unary)"
    "  (if (i32.eqz (local.get 0)) (then (throw $oops (i32.const 42) (ref.null $bytes))))"
    "  (if (i32.lt_s (local.get 0) (i32.const 0)) (then unreachable))"
    "  (i32.shl (local.get 0) (i32.const 1)))"
    "(func (export \"catch\") (result i32) (local $bytes (ref null $bytes))"
    "  (block $caught (result i32 (ref null $bytes))"
    "    (try_table (catch $oops $caught) (drop (call $hook (ref.null any)))) (return (i32.const -1)))"
    "  (if (param i32) (result i32) (i32.eqz (ref.is_null (local.tee $bytes)))"
    "    (then (i32.add (array.len (local.get $bytes))))))"
    "(func (export \"mix\") (result i64 f64 i32 v128) (local $v v128)"
    "  (call $mix (i32.const 1) (f64.const 1) (i64.const 2) (f32.const 2) (ref.i31 (i32.const -5))"
    "    (v128.const i8x16 0 1 2 3 4 5 6 7 8 9 10 11 12 13 14 15) (i32.const 3) (i32.const 4) (i64.const 5)"
    "    (i32.const 6) (f64.const 1) (f64.const 2) (f64.const 3) (f64.const 4) (f64.const 5) (f64.const 6)"
    "    (f32.const 7) (f64.const 8))"
    "  (local.set $v) (i31.get_s) (local.get $v))"
    "(func (export \"halve\") (param i32) (result i32)"
    "  (i32.trunc_f32_s (call $halve (f32.convert_i32_s (local.get 0)))))";

static struct guest *start(tenure_ref (*new_hook)(tenure_call *call, tenure_ref argument))
{
    char settings[64];
    snprintf(settings, sizeof settings, "gc.verify=true jit.tier=%s", tier);
    hook = new_hook;
    return guest_start(settings, source);
}

static int32_t run(const char *function, tenure_ref (*new_hook)(tenure_call *call, tenure_ref argument))
{
    struct guest *guest = start(new_hook);
    int32_t result = guest_call(guest, function, 0);
    guest_close(guest);
    return result;
}

static void collect(tenure_call *call)
{
    assert_true(tenure_invoke(call, "gc", NULL, 0, NULL, 0));
}

static tenure_ref new_bytes(tenure_call *call, const char *text)
{
    return tenure_array_from(call, tenure_type_named(call, "bytes"), text, strlen(text));
}

static void any_signature_passes_through(void **state)
{
    (void)state;
    struct guest *guest = start(NULL);
    assert_true(guest_try_call(guest, "mix", NULL, 0));
    assert_int_equal(guest->results[0].i64, 654321);
    assert_true(guest->results[1].f64 == 872121);
    assert_int_equal(guest->results[2].i32, -6);
    assert_memory_equal(guest->results[3].v128, "\17\16\15\14\13\12\11\10\7\6\5\4\3\2\1\0", 16);
    guest_close(guest);
}

static void a_leaf_can_trap_but_not_touch_the_heap(void **state)
{
    (void)state;
    struct guest *guest = start(NULL);
    assert_int_equal(guest_call(guest, "halve", 84), 42);
    assert_fault(guest, guest_try_call(guest, "halve", (struct value[]){value_i32(-2)}, 1), FAULT_TRAP,
                 "test.halve: -2 is negative");
    guest_close(guest);
}

static tenure_ref build_pair(tenure_call *call, tenure_ref function)
{
    tenure_type type = tenure_result_type(call, 0);
    tenure_ref pair = tenure_struct_new(call, type, (tenure_value[]){I32(0x1ffff), {.f64 = 2.5}, REF(NULL)}, 3);
    tenure_ref pairs = tenure_array_new(call, tenure_type_named(call, "pairs"), 3, REF(pair));
    collect(call);
    tenure_value length;
    assert_true(tenure_invoke_ref(call, function, &I32(21), 1, &length, 1));
    tenure_ref bytes = tenure_array_new(call, tenure_field_type(call, type, 2), (uint32_t)length.i32, I32(0x180));
    assert_true(tenure_struct_set(call, pair, 2, REF(bytes)) && tenure_array_set(call, bytes, 41, I32(9)));
    collect(call);
    assert_int_equal(tenure_struct_get(call, pair, 0).i32, 0xffff);
    assert_true(tenure_struct_get(call, pair, 1).f64 == 2.5);
    assert_int_equal(tenure_array_get(call, bytes, 0).i32 + tenure_array_get(call, bytes, 41).i32, 0x89);
    assert_int_equal(tenure_array_length(call, pairs), 3);
    assert_int_equal(tenure_type_of(call, pair), type);
    assert_true(tenure_kind_of(call, pair) == TENURE_STRUCT && tenure_kind_of(call, function) == TENURE_FUNCREF);
    assert_false(tenure_same(call, pair, pairs));
    return tenure_array_get(call, pairs, 2).ref;
}

static void objects_can_be_made_read_and_written_across_collections(void **state)
{
    (void)state;
    assert_int_equal(run("pair", build_pair), 42);
}

static tenure_ref copy_object(tenure_call *call, tenure_ref object)
{
    tenure_value fields[] = {tenure_struct_get(call, object, 0), I32(2)};
    return tenure_struct_new(call, tenure_type_of(call, object), fields, 2);
}

static void a_struct_with_a_folded_field_can_be_copied(void **state)
{
    (void)state;
    assert_int_equal(run("object", copy_object), 7);
}

static tenure_ref hold_and_let_go(tenure_call *call, tenure_ref argument)
{
    tenure_scope scope = tenure_scope_open(call);
    tenure_ref global = tenure_global_new(call, new_bytes(call, "global")), local = new_bytes(call, "local");
    tenure_weak to_global = tenure_weak_new(call, global), to_local = tenure_weak_new(call, local);
    tenure_weak to_garbage = tenure_weak_new(call, new_bytes(call, "garbage"));
    local = tenure_scope_close(call, scope, local);
    collect(call);
    assert_null(tenure_weak_get(call, to_garbage));
    scope = tenure_scope_open(call);
    assert_true(tenure_same(call, tenure_weak_get(call, to_global), global));
    assert_true(tenure_same(call, tenure_weak_get(call, to_local), local));
    tenure_scope_close(call, scope, NULL);
    tenure_global_free(call, global);
    collect(call);
    assert_null(tenure_weak_get(call, to_global));
    assert_int_equal(tenure_array_length(call, local), 5);
    tenure_weak_free(call, to_global);
    tenure_weak_free(call, to_local);
    tenure_weak_free(call, to_garbage);
    return argument;
}

static void only_local_and_global_handles_keep_objects_alive(void **state)
{
    (void)state;
    run("run", hold_and_let_go);
}

static tenure_ref write_while_pinned(tenure_call *call, tenure_ref argument)
{
    tenure_scope scope = tenure_scope_open(call);
    new_bytes(call, "garbage that compaction would close up");
    tenure_ref bytes = tenure_scope_close(call, scope, new_bytes(call, "abc"));
    size_t size;
    char *data = tenure_array_pin(call, bytes, &size);
    assert_int_equal(size, 3);
    collect(call);
    data[1] = 'X';
    tenure_array_unpin(call, bytes);
    collect(call);
    assert_int_equal(tenure_array_get(call, bytes, 1).i32, 'X');
    return argument;
}

static void a_pinned_array_stays_where_it_is(void **state)
{
    (void)state;
    run("run", write_while_pinned);
}

static tenure_ref throw_new(tenure_call *call, tenure_ref argument)
{
    tenure_throw(call, "oops", (tenure_value[]){I32(100), REF(new_bytes(call, "abc"))}, 2);
    assert_true(tenure_failed(call));
    assert_null(new_bytes(call, "nothing works now"));
    return argument;
}

static tenure_ref let_through(tenure_call *call, tenure_ref argument)
{
    tenure_value result;
    assert_false(tenure_invoke(call, "double", &I32(0), 1, &result, 1));
    return argument;
}

static tenure_ref swallow(tenure_call *call, tenure_ref argument)
{
    let_through(call, argument);
    assert_int_equal(tenure_kind_of(call, tenure_catch(call)), TENURE_EXCEPTION);
    return argument;
}

static tenure_ref catch_and_rethrow(tenure_call *call, tenure_ref argument)
{
    throw_new(call, argument);
    tenure_ref exception = tenure_catch(call);
    collect(call);
    tenure_rethrow(call, exception);
    return argument;
}

static void exceptions_pass_in_both_directions(void **state)
{
    (void)state;
    assert_int_equal(run("catch", throw_new), 103);
    assert_int_equal(run("catch", let_through), 42);
    assert_int_equal(run("catch", swallow), -1);
    assert_int_equal(run("catch", catch_and_rethrow), 103);
}

static int mistake;

static tenure_ref make_mistake(tenure_call *call, tenure_ref function)
{
    tenure_value result;
    tenure_type pair_type = tenure_result_type(call, 0), longs = tenure_type_named(call, "longs");
    tenure_ref bytes = new_bytes(call, "abc");
    tenure_ref pair = tenure_struct_new(call, pair_type, (tenure_value[]){I32(0), I32(0), REF(bytes)}, 3);
    tenure_ref class = tenure_struct_new(call, tenure_type_named(call, "class"), &I32(8), 1);
    switch (mistake) {
    case 0: return bytes;
    case 1: tenure_array_get(call, bytes, 3); break;
    case 2: tenure_struct_get(call, pair, 3); break;
    case 3: tenure_struct_get(call, bytes, 0); break;
    case 4: tenure_struct_set(call, pair, 1, I32(0)); break;
    case 5: tenure_struct_set(call, pair, 2, REF(pair)); break;
    case 6: tenure_struct_new(call, pair_type, NULL, 0); break;
    case 7: tenure_struct_new(call, tenure_type_named(call, "object"), (tenure_value[]){REF(class), I32(0)}, 2); break;
    case 8: tenure_array_from(call, longs, "abc", 3); break;
    case 9: tenure_array_new(call, pair_type, 1, I32(0)); break;
    case 10:
        tenure_array_pin(call, tenure_array_new(call, tenure_type_named(call, "pairs"), 1, REF(NULL)), &(size_t){0});
        break;
    case 11: tenure_type_named(call, "absent"); break;
    case 12: tenure_invoke(call, "absent", NULL, 0, NULL, 0); break;
    case 13: tenure_invoke_ref(call, function, NULL, 0, &result, 1); break;
    case 14: tenure_invoke_ref(call, function, &I32(1), 1, NULL, 0); break;
    case 15: tenure_throw(call, "oops", (tenure_value[]){I32(1), REF(pair)}, 2); break;
    case 16: tenure_i31_get(call, pair); break;
    default: tenure_invoke_ref(call, function, &I32(-1), 1, &result, 1); break;
    }
    assert_null(tenure_catch(call));
    return pair;
}

static void a_plugins_mistakes_are_traps_that_name_them(void **state)
{
    (void)state;
    static const char *const messages[] = {
        "host function result has the wrong type",
        "test.hook: there is no element 3: there are 3",
        "there is no field 3",
        "expected a struct",
        "immutable",
        "a reference is not of the type",
        "the struct has 3 fields, not 0",
        "always gives constants",
        "3 bytes make no array",
        "is no array type",
        "cannot be pinned",
        "no type named \"absent\"",
        "exports no function \"absent\"",
        "0 values were given where 1 are wanted",
        "1 results, not 0",
        "a reference is not of the type",
        "expected an i31",
        "unreachable",
    };
    struct guest *guest = start(make_mistake);
    for (mistake = 0; mistake < (int)COUNT_OF(messages); mistake++)
        assert_fault(guest, guest_try_call(guest, "pair", NULL, 0), FAULT_TRAP, messages[mistake]);
    guest_close(guest);
}

static tenure_ref call_back_forever(tenure_call *call, tenure_ref argument)
{
    tenure_invoke(call, "run", NULL, 0, NULL, 0);
    return argument;
}

static void endless_calling_back_overflows_the_stack_cleanly(void **state)
{
    (void)state;
    struct guest *guest = start(call_back_forever);
    assert_fault(guest, guest_try_call(guest, "run", NULL, 0), FAULT_STACK_OVERFLOW, "call stack exhausted");
    guest_close(guest);
}

static __attribute__((noinline)) void use_promised_stack(void)
{
    volatile uint8_t scratch[128 * KIB];
    for (size_t i = 0; i < sizeof scratch; i += KIB)
        scratch[i] = 1;
}

static tenure_ref use_stack_and_call_back(tenure_call *call, tenure_ref argument)
{
    use_promised_stack();
    return call_back_forever(call, argument);
}

static void a_function_has_its_stack_even_at_the_guests_limit(void **state)
{
    (void)state;
    struct guest *guest = start(use_stack_and_call_back);
    assert_fault(guest, guest_try_call(guest, "run", NULL, 0), FAULT_STACK_OVERFLOW, "call stack exhausted");
    guest_close(guest);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(any_signature_passes_through),
        cmocka_unit_test(a_leaf_can_trap_but_not_touch_the_heap),
        cmocka_unit_test(objects_can_be_made_read_and_written_across_collections),
        cmocka_unit_test(a_struct_with_a_folded_field_can_be_copied),
        cmocka_unit_test(only_local_and_global_handles_keep_objects_alive),
        cmocka_unit_test(a_pinned_array_stays_where_it_is),
        cmocka_unit_test(exceptions_pass_in_both_directions),
        cmocka_unit_test(a_plugins_mistakes_are_traps_that_name_them),
        cmocka_unit_test(endless_calling_back_overflows_the_stack_cleanly),
        cmocka_unit_test(a_function_has_its_stack_even_at_the_guests_limit),
    };
    struct fault fault;
    if (!plugin_add(&(struct tenure_plugin){TENURE_ABI_VERSION, functions, COUNT_OF(functions), NULL}, &fault))
        return 1;
    tier = "baseline";
    int failures = cmocka_run_group_tests_name(tier, tests, NULL, NULL);
    tier = "optimized";
    return failures + cmocka_run_group_tests_name(tier, tests, NULL, NULL);
}
