/* The functions that are much the same in every module: hashing, fuel and the exports. */
#include "tests/differential/generator.h"

static const char scalar_support[] =
    "(global $hash (mut i64) (i64.const 0)) (global $fuel (mut i32) (i32.const 0)) (global $collections (mut i32) "
    "(i32.const 0))\n"
    "(func $take_fuel (result i32)\n"
    "  (global.set $fuel (i32.sub (global.get $fuel) (i32.const 1))) (i32.gt_s (global.get $fuel) (i32.const 0)))\n"
    "(func $collect\n"
    "  (global.set $collections (i32.add (global.get $collections) (i32.const 1)))\n"
    "  (if (i32.eq (i32.popcnt (global.get $collections)) (i32.const 1)) (then (call $gc))))\n"
    "(func $canonical_f32 (param f32) (result f32) (select (local.get 0) (f32.const nan) (f32.eq (local.get 0) "
    "(local.get 0))))\n"
    "(func $canonical_f64 (param f64) (result f64) (select (local.get 0) (f64.const nan) (f64.eq (local.get 0) "
    "(local.get 0))))\n"
    "(func $mix_i64 (param i64)\n"
    "  (global.set $hash (i64.mul (i64.add (i64.rotl (global.get $hash) (i64.const 23)) (local.get 0)) (i64.const "
    "1000003))))\n"
    "(func $mix_i32 (param i32) (call $mix_i64 (i64.extend_i32_u (local.get 0))))\n"
    "(func $mix_f32 (param f32) (call $mix_i32 (i32.reinterpret_f32 (call $canonical_f32 (local.get 0)))))\n"
    "(func $mix_f64 (param f64) (call $mix_i64 (i64.reinterpret_f64 (call $canonical_f64 (local.get 0)))))\n";

/* $drift is 0, 0, 0, -1, 1, -1, 2 and -2 in turn. The rest is for an object's detours. */
static const char run_support[] =
    "(global $run (mut i32) (i32.const 0)) (global $drift (mut i64) (i64.const 0))\n"
    "(func $begin_run (param $run i32) (param $fuel i32)\n"
    "  (global.set $run (local.get $run)) (global.set $fuel (local.get $fuel))\n"
    "  (global.set $drift (i64.extend_i32_s (i32.mul (i32.div_u (local.get $run) (i32.const 3))\n"
    "    (select (i32.const -1) (i32.const 1) (i32.and (local.get $run) (i32.const 1)))))))\n"
    "(type $cell (struct (field (mut anyref)))) (global $cell (ref $cell) (struct.new_default $cell))\n"
    "(global $shelf (mut anyref) (ref.null none)) (func $same (param anyref) (result anyref) (local.get 0))\n";

static void write_vector_support(struct generator *g)
{
    static const char *const shapes[][2] = {{"f32x4", "nan nan nan nan"}, {"f64x2", "nan nan"}};
    for (size_t i = 0; i < COUNT_OF(shapes); i++)
        write_text(g,
                   "(func $canonical_%s (param v128) (result v128)\n"
                   "  (v128.bitselect (local.get 0) (v128.const %s %s) (%s.eq (local.get 0) (local.get 0))))\n",
                   shapes[i][0], shapes[i][0], shapes[i][1], shapes[i][0]);
    write_text(g, "(func $mix_v128 (param v128)\n"
                  "  (call $mix_i64 (i64x2.extract_lane 0 (local.get 0))) (call $mix_i64 (i64x2.extract_lane 1 "
                  "(local.get 0))))\n");
}

static void write_inner_observation(struct generator *g, wasm_type stored)
{
    if (wasm_is_ref(stored) && fits(g, stored, WASM_ANYREF))
        write_text(g, " (call $mix_object (i32.sub (local.get $depth) (i32.const 1)))");
    else if (fits(g, stored, WASM_EXTERNREF))
        write_text(g, " (call $mix_i32 (ref.is_null))");
    else
        write_observation(g, wasm_unpacked(stored));
}

static void write_contents_observation(struct generator *g, uint32_t index)
{
    const struct wasm_defined_type *type = &g->types[index];
    for (uint32_t i = 0; i < (type->form == WASM_FORM_ARRAY ? SHORTEST_ARRAY : type->field_count); i++) {
        wasm_type stored = type->fields[type->form == WASM_FORM_ARRAY ? 0 : i].type;
        const char *suffix = wasm_is_packed(stored) ? "_u" : "";
        if (type->form == WASM_FORM_ARRAY)
            write_text(g,
                       "\n  (br_if 1 (i32.le_u (array.len (local.get $as%u)) (i32.const %u)))"
                       " (array.get%s %u (local.get $as%u) (i32.const %u))",
                       index, i, suffix, index, index, i);
        else
            write_text(g, "\n  (struct.get%s %u %u (local.get $as%u))", suffix, index, i, index);
        write_inner_observation(g, stored);
    }
}

/* Subtypes come later, so trying the types backwards finds the exact one. */
static void write_object_hash(struct generator *g)
{
    write_text(g, "(func $mix_object (param $object anyref) (param $depth i32)");
    for (uint32_t i = 0; i < g->module.type_count; i++)
        write_text(g, " (local $as%u %t)", i, WASM_REF(i, true));
    write_text(g, "\n (if (ref.test (ref i31) (local.get $object))"
                  " (then (return (call $mix_i32 (i31.get_s (ref.cast i31ref (local.get $object)))))))");
    for (uint32_t i = g->module.type_count; i-- > 0 && g->types[i].form != WASM_FORM_FUNCTION;) {
        write_text(g,
                   "\n (if (ref.test (ref %u) (local.get $object)) (then (call $mix_i32 (i32.const %u))"
                   " (br_if 1 (i32.eqz (local.get $depth))) (local.set $as%u (ref.cast (ref %u) (local.get $object)))",
                   i, i, i, i);
        write_contents_observation(g, i);
        write_text(g, " (return)))");
    }
    write_text(g, ")\n");
}

static void write_state(struct generator *g)
{
    write_text(g, "(func (export \"state\") (result i64) (local $i i32)");
    write_text(g, "\n (call $mix_object (global.get $shelf) (i32.const 1))");
    for (uint32_t i = 0; i < g->global_count; i++) {
        write_text(g, "\n (block (global.get $g%u) ", i);
        write_observation(g, g->globals[i]);
        write_text(g, ")");
    }
    write_text(g,
               "\n (loop (call $mix_object (table.get $objects (i32.and (local.get $i) (i32.const %u))) (i32.shl "
               "(i32.lt_u (local.get $i) (i32.const %u)) (i32.const 1)))",
               TABLE_SIZE - 1, TABLE_SIZE);
    for (uint32_t i = 0; i < g->memory_count; i++)
        write_text(g, "\n  (call $mix_i64 (i64.load %u (i32.shl (local.get $i) (i32.const 3)) %s))", i,
                   g->memories[i].is_64 ? "(i64.extend_i32_u)" : "");
    write_text(g, "\n  (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const %u))))",
               DATA_SIZE / 8);
    write_text(g, "\n (global.get $hash))\n");
}

void write_support(struct generator *g)
{
    write_text(g, "%s%s", scalar_support, run_support);
    if (one_in(g, 4))
        write_text(g, "(func (export \"linked\"))\n");
    if (g->has_vectors)
        write_vector_support(g);
    write_object_hash(g);
    write_state(g);
}
