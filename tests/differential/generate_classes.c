/* Classes as compilers of object-oriented languages lay them out: constant vtables, virtual calls, and pure queries of
 * an object's class. The optimiser has rules of its own for these, which random types seldom meet. They keep to
 * themselves, and give the rest of the module numbers. */
#include "tests/differential/generator.h"

enum { MOST_CLASSES = 6, METHOD_SLOTS = 2, QUERY_COUNT = 3, INSTANCE_COUNT = 4 };

/* The place of $class0 in its recursion group, which follows the module's other types. */
enum { FIRST_CLASS = 4 };

static void write_new_instance(struct generator *g, const char *value)
{
    uint32_t class = below(g, g->class_count);
    write_text(g, "(struct.new $class%u (global.get $vtable%u) ", class,
               one_in(g, 8) ? below(g, g->class_count) : class);
    write_text(g, class % 3 ? "(global.get $ids%u) " : "(ref.null none) ", class / 2);
    write_text(g, value);
    write_text(g, ")");
}

/* An i32 that depends only on the class of $this, and on $n. */
static void write_pure(struct generator *g, unsigned depth)
{
    static const char *const operators[] = {"add", "mul", "xor", "shl", "lt_s", "eq", "and"};
    switch (below(g, depth ? 12 : 5)) {
    case 0: write_text(g, one_in(g, 2) ? "(local.get $n)" : "%k", WASM_I32); return;
    case 1: write_text(g, "(struct.get $vtable $id (struct.get $class0 0 (local.get $this)))"); return;
    case 2: write_text(g, "(ref.test (ref $class%u) (local.get $this))", below(g, g->class_count)); return;
    case 3: write_text(g, "(ref.is_null (struct.get $class0 1 (local.get $this)))"); return;
    case 4:
        write_text(g, "(call $%s (local.get $this) (i32.const %u))",
                   g->recklessness && one_in(g, 2) ? "implements" : "extends", below(g, g->class_count));
        return;
    case 5:
        write_pure(g, depth - 1);
        write_text(g, "(if (result i32) (then ");
        write_pure(g, depth - 1);
        write_text(g, ") (else ");
        write_pure(g, depth - 1);
        write_text(g, "))");
        return;
    case 6:
        write_text(g, "(block (result i32) (drop (block (result i32) (br_table 0 1 0 1 (i32.const 7) ");
        write_pure(g, depth - 1);
        write_text(g, is_reckless(g) ? "))) (unreachable))" : "))) %k)", WASM_I32);
        return;
    case 7:
        write_text(g, "(ref.test (ref %s) (struct.get $class0 1 (local.get $this)))", one_in(g, 2) ? "$ids" : "struct");
        return;
    case 8:
        for (int i = 0; i < 3; i++)
            write_pure(g, depth - 1);
        write_text(g, "(select)");
        return;
    default:
        write_pure(g, depth - 1);
        write_pure(g, depth - 1);
        write_text(g, "(i32.%s)", is_reckless(g) ? "div_s" : ANY_OF(g, operators));
    }
}

static void write_vtable(struct generator *g, uint32_t class, uint32_t parent)
{
    write_text(g, "(global $ids%u (ref $ids) (array.new_fixed $ids 2 (i32.const %u) (i32.const %u)))\n", class,
               below(g, g->class_count), class);
    write_text(g, "(global $vtable%u (ref $vtable) (struct.new $vtable", class);
    for (uint32_t slot = 0; slot < METHOD_SLOTS; slot++)
        write_text(g, " (ref.func $method%u)", (one_in(g, 4) ? parent : class) * METHOD_SLOTS + slot);
    write_text(g, " %k ", WASM_I32);
    write_text(g, class ? "(global.get $vtable%u)" : "(ref.null none)", parent);
    write_text(g, " (i32.const %u)))\n", class);
}

static void write_method(struct generator *g, uint32_t index)
{
    write_text(g, "(func $method%u (type $method) (param $this (ref null $class0)) (param $n i32) (result i32)\n ",
               index);
    if (is_reckless(g))
        write_text(g, "(drop (ref.cast (ref $class%u) (local.get $this)))", index / METHOD_SLOTS);
    if (one_in(g, 3))
        write_text(g, "(struct.set $class0 2 (local.get $this) (i32.add (local.get $n) (i32.const %u)))", index);
    if (one_in(g, 6))
        write_text(g, "(if (i32.and (local.get $n) (i32.const 2)) (then (throw $failure)))");
    if (one_in(g, 2))
        write_text(g,
                   "(if (i32.eq (i32.and (local.get $n) (i32.const 7)) (i32.const %u)) (then"
                   " (struct.set $class0 2 (local.get $this) (i32.mul (local.get $n) (i32.const 3))) %s))",
                   below(g, 8), one_in(g, 4) ? "(br_if 0 (local.get $n)) (throw $failure)" : "(throw $failure)");
    if (one_in(g, 4))
        write_text(g,
                   "(if (call $take_fuel) (then (return_call_ref $method (local.get $this) (i32.const %u)"
                   " (struct.get $vtable %u (struct.get $class0 0 (local.get $this))))))",
                   index, (index + 1) % METHOD_SLOTS);
    write_text(g, "(i32.add (struct.get $class0 2 (local.get $this)) ");
    write_pure(g, below(g, 2));
    write_text(g, "))\n");
}

/* Finds a vtable for an object of one class or its subclasses, as the search for an interface does. */
static void write_finder(struct generator *g, uint32_t class)
{
    write_text(g,
               "(func $find%u (param $this (ref null $class%u)) (result (ref $vtable))\n"
               " (if (call $extends (local.get $this) (i32.const %u)) (then (return (global.get $vtable%u))))\n"
               " (struct.get $class0 0 (local.get $this)))\n",
               class, class, below(g, 2 * MOST_CLASSES), below(g, g->class_count));
}

static const char searches[] =
    "(func $extends (param $this (ref null $class0)) (param $n i32) (result i32) (local $at (ref null $vtable))\n"
    " (local.set $at (struct.get $class0 0 (local.get $this)))\n"
    " (loop (drop (br_if 1 (i32.const 1) (i32.eq (struct.get $vtable $number (local.get $at)) (local.get $n))))\n"
    "  (br_if 0 (i32.eqz (ref.is_null (local.tee $at (struct.get $vtable $parent (local.get $at)))))))\n"
    " (i32.const 0))\n"
    "(func $implements (param $this (ref null $class0)) (param $n i32) (result i32) (local $i i32)\n"
    " (loop (drop (br_if 1 (local.get $i)\n"
    "   (i32.eq (array.get $ids (ref.cast (ref $ids) (struct.get $class0 1 (local.get $this))) (local.get $i)) "
    "(local.get $n))))\n"
    "  (br_if 0 (i32.lt_u (local.tee $i (i32.add (local.get $i) (i32.const 1))) (i32.const 2))))\n"
    " (i32.const -1))\n";

void write_classes(struct generator *g)
{
    uint32_t parents[MOST_CLASSES] = {0};
    g->class_count = 2 + below(g, MOST_CLASSES - 1);
    write_text(g, "(rec (type $method (func (param (ref null $class0) i32) (result i32))) (type $ids (array i32))\n"
                  " (type $vtable (struct (field (ref $method) (ref $method)) (field $id i32)"
                  " (field $parent (ref null $vtable)) (field $number i32)))\n"
                  " (type $instances (array (mut (ref null $class0))))");
    for (uint32_t class = 0; class < g->class_count; class ++) {
        parents[class] = below(g, class);
        write_text(g, class ? "\n (type $class%u (sub $class%u" : "\n (type $class%u (sub", class, parents[class]);
        write_text(g, " (struct (field (ref $vtable) anyref (mut i32)))))");
    }
    write_text(g, ")\n(tag $failure)\n%s", searches);
    for (uint32_t class = 0; class < g->class_count; class ++)
        write_vtable(g, class, parents[class]);
    for (uint32_t class = 0; class < g->class_count; class ++)
        write_finder(g, class);
    for (uint32_t method = 0; method < g->class_count * METHOD_SLOTS; method++)
        write_method(g, method);
    write_text(g, "(table $methods funcref (elem");
    for (uint32_t method = 0; method < g->class_count * METHOD_SLOTS; method++)
        write_text(g, " $method%u", method);
    write_text(g, "))\n");
    for (uint32_t query = 0; query < QUERY_COUNT; query++) {
        write_text(g,
                   "(func $query%u (param $this (ref null $class0)) (param $n i32) (result i32)\n"
                   " (i32.add (call $extends (local.get $this) (local.get $n)) ",
                   query);
        write_pure(g, 3);
        write_text(g, "))\n");
    }
    write_text(g, "(global $instances (ref $instances) (array.new_fixed $instances %u", INSTANCE_COUNT);
    for (uint32_t i = 0; i < INSTANCE_COUNT; i++)
        write_new_instance(g, "(i32.const 1)");
    write_text(g, "))\n");
}

static void write_instance(struct generator *g)
{
    if (is_reckless(g))
        write_text(g, "(select (result (ref null $class0)) (ref.null none) (array.get $instances (global.get "
                      "$instances) (i32.const 0)) %c)");
    else if (one_in(g, 5))
        write_new_instance(g, "%i");
    else
        write_text(g, "(array.get $instances (global.get $instances) (i32.and %i (i32.const %u)))", INSTANCE_COUNT - 1);
}

static void write_interface_call(struct generator *g, uint32_t local)
{
    uint32_t class = below(g, g->class_count);
    write_text(g, "(if (result i32) (ref.test (ref $class%u) (local.get %u))", class, local);
    write_text(g, " (then (call_ref $method (local.get %u) %i", local);
    write_text(g, " (struct.get $vtable %u (call $find%u (ref.cast (ref $class%u) (local.get %u))))))",
               below(g, METHOD_SLOTS), class, class, local);
    write_text(g, " (else %k))", WASM_I32);
}

/* Through a table, by the number of the class or by a test of it. */
static void write_table_call(struct generator *g, uint32_t local)
{
    write_text(g, "(call_indirect $methods (type $method) (local.get %u) %i", local);
    write_text(g, " (i32.%s (struct.get $vtable $number (struct.get $class0 0 (local.get %u))) (i32.const %u)))",
               one_in(g, 3) ? "gt_u" : "add", local, below(g, g->class_count));
}

bool use_instance(struct generator *g, wasm_type type)
{
    if (type != WASM_I32 || g->class_count == 0)
        return false;
    uint32_t local = add_local(g, WASM_REF(g->module.type_count + FIRST_CLASS, true));
    write_text(g, "(block (result i32) (local.set %u ", local);
    write_instance(g);
    write_text(g, ")");
    if (one_in(g, 5))
        write_text(g, "(array.set $instances (global.get $instances) (i32.const %u) (local.get %u))",
                   below(g, INSTANCE_COUNT), local);
    for (uint32_t uses = 1 + below(g, 2), use = 0; use < uses; use++) {
        if (one_in(g, 3))
            write_text(
                g, one_in(g, 5) ? "(call $query%u (local.get %u) %i)" : "(call $query%u (local.get %u) (i32.const 1))",
                below(g, QUERY_COUNT), local);
        else if (one_in(g, 3))
            write_interface_call(g, local);
        else if (one_in(g, 4))
            write_table_call(g, local);
        else
            write_text(
                g, "(call_ref $method (local.get %u) %i (struct.get $vtable %u (struct.get $class0 0 (local.get %u))))",
                local, below(g, METHOD_SLOTS), local);
        write_text(g, use ? "(i32.xor)" : "");
    }
    write_text(g, ")");
    return true;
}
