/* For each pass, functions whose graphs show its work, and lose it when jit.disable names the pass. */
#include "runtime/jit/optimizer/passes/passes.h"
#include "tests/support/optimized.h"

#include <stdlib.h>

/* `disabled` names the pass, and then any others that would hide its work and are always left out. `part` comes `with`
 * times in the graph, and `without` times when the pass is left out as well. */
struct example {
    const char *name;
    const char *disabled;
    const char *part;
    unsigned with, without;
    struct subject subject;
};

#define MODULE(declarations, body)                                                                \
    "(module (type $box (struct (field (mut i32)))) (type $link (struct (field (mut anyref))))"   \
    " (type $ints (array (mut i32))) " declarations " (global $sink (mut anyref) (ref.null any))" \
    " (func $subject (export \"f\") (param $x i32) (result i32) (local $i i32) (local $sum i32)"  \
    " (local $box (ref null $box)) (local $any anyref) " body "))"

#define A_BOX "(global $shared (mut (ref null $box)) (struct.new $box (i32.const 3)))"
#define HUNDRED_INTS "(global $ints (mut (ref null $ints)) (array.new $ints (i32.const 2) (i32.const 100)))"

/* Runs its body with $i from 0 up to the low 7 bits of $x, but at least once. */
#define EACH_TURN(body)                                                           \
    "(loop $again " body " (local.set $i (i32.add (local.get $i) (i32.const 1)))" \
    " (br_if $again (i32.lt_s (local.get $i) (i32.and (local.get $x) (i32.const 127)))))"
#define ADD_TO_SUM(value) "(local.set $sum (i32.add (local.get $sum) " value "))"

/* Objects of two classes, whose immutable first fields are constants. The odd class is for odd $x. */
#define CLASSES                                                                                               \
    "(type $method (func (param i32) (result i32))) (type $class (struct (field (ref $method)) (field i32)))" \
    " (type $object (struct (field (ref $class)) (field (mut i32))))"                                         \
    " (func $double (type $method) (i32.mul (local.get 0) (i32.const 77)))"                                   \
    " (func $negate (type $method) (i32.sub (i32.const 0) (local.get 0)))"                                    \
    " (global $even (ref $class) (struct.new $class (ref.func $double) (i32.const 6)))"                       \
    " (global $odd (ref $class) (struct.new $class (ref.func $negate) (i32.const 7)))"                        \
    " (func $make (result (ref $object)) (struct.new $object (global.get $even) (i32.const 0)))"              \
    " (global $a (mut (ref $object)) (struct.new $object (global.get $even) (i32.const 0)))"                  \
    " (global $b (mut (ref $object)) (struct.new $object (global.get $odd) (i32.const 0)))"
#define AN_OBJECT \
    "(select (result (ref $object)) (global.get $b) (global.get $a) (i32.and (local.get $x) (i32.const 1)))"

static const struct example examples[] = {
    {"equal values are computed once",
     "simplify",
     "I32_MUL",
     1,
     2,
     {MODULE("", "(i32.add (i32.mul (local.get $x) (local.get $x)) (i32.mul (local.get $x) (local.get $x)))"), 3, 18}},
    {"a repeated cast is dropped",
     "simplify",
     "check_type",
     1,
     2,
     {MODULE(
          "(global $any (mut anyref) (struct.new $box (i32.const 4)))",
          "(local.set $any (select (result anyref) (global.get $any) (ref.i31 (i32.const 1)) (local.get $x)))"
          "(drop (ref.cast (ref $box) (local.get $any))) (struct.get $box 0 (ref.cast (ref $box) (local.get $any)))"),
      1, 4}},
    {"a repeated bounds check is dropped",
     "simplify",
     "check lt_u",
     1,
     2,
     {MODULE(HUNDRED_INTS, "(local $a (ref null $ints)) (local.set $a (global.get $ints))"
                           "(array.set $ints (local.get $a) (local.get $x) (i32.const 2))"
                           "(array.get $ints (local.get $a) (local.get $x))"),
      5, 2}},
    {"a branch on a known boolean is skipped",
     "thread,choose",
     "branch",
     1,
     2,
     {MODULE("(global $g (mut i32) (i32.const 0))",
             "(if (result i32) (if (result i32) (local.get $x) (then (global.set $g (i32.const 1)) (i32.const 1))"
             "                                                 (else (global.set $g (i32.const 2)) (i32.const 0)))"
             " (then (i32.div_u (i32.const 10) (local.get $x))) (else (global.get $g)))"),
      5, 2}},
    {"an unused value is not computed",
     "dead,select,sink",
     "I32_MUL",
     0,
     1,
     {MODULE("", "(drop (i32.mul (local.get $x) (local.get $x))) (local.get $x)"), 3, 3}},
    {"twin phis become one",
     "phis,choose",
     "phi",
     1,
     2,
     {MODULE("", "(if (local.get $x) (then (local.set $i (local.tee $sum (i32.div_u (i32.const 12) (local.get $x))))))"
                 "(i32.mul (local.get $i) (local.get $sum))"),
      3, 16}},
    {"a call through a reference is guessed",
     "guess",
     "I32_MUL",
     1,
     0,
     {MODULE(CLASSES, "(call_ref $method (local.get $x) (struct.get $class 0 (struct.get $object 0 " AN_OBJECT ")))"),
      2, 154}},
    {"a function of the class becomes a table",
     "tabulate",
     "loop,",
     0,
     1,
     {MODULE(CLASSES "(func $rank (param (ref $object)) (result i32) (local $n i32) (local $r i32)"
                     " (local.set $n (struct.get $class 1 (struct.get $object 0 (local.get 0))))"
                     " (loop $more (local.set $r (i32.add (local.get $r) (local.get $n)))"
                     "  (br_if $more (local.tee $n (i32.sub (local.get $n) (i32.const 1)))))"
                     " (local.get $r))",
             "(call $rank " AN_OBJECT ")"),
      2, 21}},
    {"a call is inlined",
     "inline",
     "= call",
     0,
     1,
     {MODULE("(func $third (param i32) (result i32) (i32.div_s (i32.const 30) (local.get 0)))",
             "(call $third (local.get $x))"),
      3, 10}},
    {"a stored value is not loaded again",
     "loads",
     "= load +4 v",
     0,
     1,
     {MODULE(A_BOX, "(local.set $box (global.get $shared)) (struct.set $box 0 (local.get $box) (local.get $x))"
                    "(struct.get $box 0 (local.get $box))"),
      3, 3}},
    {"a value that may have been overwritten is",
     "loads",
     "= load +4 v",
     1,
     1,
     {MODULE(A_BOX "(global $same (mut (ref null $box)) (ref.null $box))"
                   "(func $alias (global.set $same (global.get $shared))) (start $alias)",
             "(local.set $box (global.get $shared)) (struct.set $box 0 (local.get $box) (local.get $x))"
             "(struct.set $box 0 (global.get $same) (i32.const 9)) (struct.get $box 0 (local.get $box))"),
      3, 9}},
    {"an element that a fill may have overwritten is",
     "loads",
     "= load +8 v",
     1,
     1,
     {MODULE(HUNDRED_INTS, "(local $a (ref null $ints)) (local.set $a (global.get $ints))"
                           "(array.set $ints (local.get $a) (local.get $x) (i32.const 5))"
                           "(array.fill $ints (local.get $a) (i32.const 0) (i32.const 6) (i32.const 10))"
                           "(array.get $ints (local.get $a) (local.get $x))"),
      3, 6}},
    {"an object that stays inside is not made",
     "escape",
     "new_struct",
     0,
     1,
     {MODULE("", "(local.set $box (struct.new $box (local.get $x)))"
                 "(if (local.get $x) (then (struct.set $box 0 (local.get $box) (i32.const 8))))"
                 "(struct.get $box 0 (local.get $box))"),
      3, 8}},
    {"an object that seldom leaves is made only then",
     "escape",
     "parameter\n    v = new_struct",
     0,
     1,
     {MODULE("", "(local.set $box (struct.new $box (local.get $x)))"
                 "(if (i32.eq (local.get $x) (i32.const 7)) (then (global.set $sink (local.get $box))"
                 "  (struct.set $box 0 (ref.cast (ref $box) (global.get $sink)) (i32.const 70))))"
                 "(struct.get $box 0 (local.get $box))"),
      3, 3}},
    {"objects that meet at a phi are not made",
     "merge,thread",
     "new_struct",
     0,
     2,
     {MODULE("", "(struct.get $box 0 (if (result (ref $box)) (i32.and (local.get $x) (i32.const 1))"
                 " (then (struct.new $box (local.get $x))) (else (struct.new $box (i32.const 9)))))"),
      3, 3}},
    {"a loop's first turn does what does not change",
     "peel,unroll",
     "poll\n    v = load",
     0,
     1,
     {MODULE(A_BOX, EACH_TURN(ADD_TO_SUM("(struct.get $box 0 (global.get $shared))")) "(local.get $sum)"), 100, 300}},
    {"two tests of an index become one",
     "ranges",
     "branch",
     1,
     2,
     {MODULE(HUNDRED_INTS, "(local.set $i (array.len (global.get $ints)))"
                           "(block $bad (br_if $bad (i32.lt_s (local.get $x) (i32.const 0)))"
                           " (br_if $bad (i32.ge_s (local.get $x) (local.get $i)))"
                           " (return (i32.const 1))) (unreachable)"),
      3, 1}},
    {"an unpredictable branch becomes a select",
     "choose,unroll",
     "= select",
     1,
     0,
     {MODULE("", EACH_TURN("(if (i32.and (local.get $i) (i32.const 1)) (then " ADD_TO_SUM(
                     "(local.get $i)") "))") "(local.get $sum)"),
      100, 2500}},
    {"a step waits for the old value's last use",
     "steps,unroll,peel",
     "I32_ADD v 1\n    branch",
     1,
     0,
     {MODULE("",
             "(local $old i32) (loop $again (local.set $old (local.get $i))"
             " (local.set $i (i32.add (local.get $i) (i32.const 1)))"
             " (local.set $sum (i32.xor (local.get $sum) (local.get $old)))"
             " (br_if $again (i32.lt_s (local.get $i) (i32.and (local.get $x) (i32.const 127))))) (local.get $sum)"),
      100, 0}},
    {"a small loop does several turns for each poll",
     "unroll,peel",
     "I32_XOR",
     2,
     1,
     {MODULE("", EACH_TURN("(local.set $sum (i32.xor (local.get $sum) (local.get $i)))") "(local.get $sum)"), 100, 0}},
    {"a value is computed where it is needed",
     "sink",
     "parameter\n    branch",
     1,
     0,
     {MODULE("", "(local.set $sum (i32.mul (local.get $x) (local.get $x)))"
                 "(if (i32.eq (local.get $x) (i32.const 7)) (then (return (local.get $sum)))) (i32.const 1)"),
      3, 1}},
    {"neighbouring objects share one test of the buffer",
     "allocate",
     "new_struct",
     1,
     2,
     {MODULE("", "(global.set $sink (struct.new $link (struct.new $box (local.get $x)))) (local.get $x)"), 3, 3}},
    {"a store into a new object has no barrier",
     "allocate,escape",
     "with_barrier",
     0,
     1,
     {MODULE(A_BOX, "(local $link (ref $link)) (global.set $sink (local.tee $link (struct.new_default $link)))"
                    "(struct.set $link 0 (local.get $link) (global.get $shared)) (local.get $x)"),
      3, 3}},
    {"a mask and a comparison become a test",
     "select",
     "I32_AND",
     0,
     1,
     {MODULE("", "(if (i32.and (local.get $x) (i32.const 4)) (then (unreachable))) (local.get $x)"), 3, 3}},
};

static void assert_count(const struct example *example, const char *disabled, unsigned expected)
{
    char *graph = optimized_graph(example->subject, disabled);
    unsigned count = count_in(graph, example->part);
    if (count != expected)
        print_error("With jit.disable=%s, \"%s\" comes %u times in:\n%s", disabled, example->part, count, graph);
    free(graph);
    assert_int_equal(count, expected);
}

static void test_example(void **state)
{
    const struct example *example = *state;
    const char *others = strchr(example->disabled, ',');
    assert_count(example, others ? others + 1 : "", example->with);
    assert_count(example, example->disabled, example->without);
}

static void test_every_pass_has_an_example(void **state)
{
    (void)state;
#define X(pass, function, name, ...) name,
    static const char *const names[] = {PASSES(X)};
#undef X
    for (size_t pass = 0; pass < COUNT_OF(names); pass++) {
        bool found = false;
        for (const struct example *example = examples; example < examples + COUNT_OF(examples); example++)
            found |= bytes_equal(bytes_of_string(names[pass]),
                                 (struct bytes){(const uint8_t *)example->disabled, strcspn(example->disabled, ",")});
        if (!found)
            fail_msg("no example shows the pass \"%s\"", names[pass]);
    }
}

int main(void)
{
    struct CMUnitTest tests[COUNT_OF(examples) + 1] = {[COUNT_OF(examples)] =
                                                           cmocka_unit_test(test_every_pass_has_an_example)};
    for (size_t i = 0; i < COUNT_OF(examples); i++)
        tests[i] = (struct CMUnitTest){examples[i].name, test_example, .initial_state = (void *)&examples[i]};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
