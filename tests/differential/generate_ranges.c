/* Integers at the edges of their ranges. Constants chosen blindly seldom meet the values that they are compared with,
 * so this works out what a value will be, and chooses constants beside it. The global $drift hides the value from the
 * compiler, and moves it by one or two in later runs. */
#include "runtime/jit/optimizer/ir/evaluate.h"
#include "tests/differential/generator.h"

struct tracked {
    wasm_type type;
    uint32_t local;
    uint64_t value; /* While $drift is 0. */
};

static unsigned width_of(wasm_type type)
{
    return type == WASM_I32 ? 32 : 64;
}

static uint64_t near(struct generator *g, uint64_t value)
{
    return value + below(g, 3) - 1;
}

/* Where some way of reading an integer wraps. */
static uint64_t any_edge(struct generator *g, wasm_type type)
{
    static const unsigned bits[] = {7, 8, 15, 16, 30, 31, 31, 32};
    if (one_in(g, 3))
        return near(g, 0);
    uint64_t power = UINT64_C(1) << (one_in(g, 2) ? width_of(type) - 1 : ANY_OF(g, bits));
    return near(g, one_in(g, 4) ? -power : power);
}

static struct tracked write_drifting(struct generator *g, wasm_type type, uint64_t value)
{
    struct tracked x = {type, add_local(g, type), value & UINT64_MAX >> (64 - width_of(type))};
    write_text(g, "(local.set %u (%t.add %K (global.get $drift) %s", x.local, type, type, value,
               type == WASM_I32 ? "(i32.wrap_i64)" : "");
    write_text(g, one_in(g, 3) ? "(%t.and (%t.const 3))))" : "))", type, type);
    return x;
}

/* Leaves the block unless the value is on the near side of a bound, which it usually is. */
static void write_guard(struct generator *g, struct tracked x, bool is_upper, const char *sign)
{
    bool is_strict = one_in(g, 2);
    uint64_t room = is_strict + (one_in(g, 4) ? below(g, 300) : below(g, 2));
    write_text(g, "(br_if 0 (%t.%s%s_%s (local.get %u) %K))", x.type, is_upper ? "g" : "l", is_strict ? "e" : "t", sign,
               x.local, x.type, is_upper ? x.value + room : x.value - room);
}

static uint64_t any_operand(struct generator *g, enum machine_op op, struct tracked x)
{
    if (op == MOP_I32_ADD || op == MOP_I64_ADD)
        return any_edge(g, x.type) - x.value;
    if (op == MOP_I32_SUB || op == MOP_I64_SUB)
        return x.value - any_edge(g, x.type);
    return one_in(g, 4) ? near(g, x.value) : telling_integer(g, width_of(x.type));
}

static struct tracked write_step(struct generator *g, struct tracked x)
{
    for (bool adds = one_in(g, 3);;) {
        enum machine_op op = !adds ? below(g, MOP_FIRST_VECTOR) : x.type == WASM_I32 ? MOP_I32_ADD : MOP_I64_ADD;
        const struct machine_op_info *info = &machine_ops[op];
        if (info->inputs[0] != x.type || (info->result != WASM_I32 && info->result != WASM_I64))
            continue;
        uint64_t operand = any_operand(g, op, x) & UINT64_MAX >> (64 - width_of(x.type)), value;
        if (!evaluate_machine(op, x.value, operand, &value))
            continue;
        char name[WASM_OPCODE_NAME_SIZE];
        struct tracked y = {info->result, add_local(g, info->result), value};
        write_text(g, "(local.set %u (%s (local.get %u)", y.local, wasm_opcode_name(OP_FIRST_NUMERIC + op, name),
                   x.local);
        write_text(g, info->input_count == 2 ? " %K))" : "))", x.type, operand);
        return y;
    }
}

/* Bounds a value, computes with it, and asks what the compiler may think that it knows. */
bool probe_edges(struct generator *g, wasm_type type)
{
    type = type == WASM_I64 || one_in(g, 4) ? WASM_I64 : WASM_I32;
    write_text(g, "(block ");
    struct tracked x = write_drifting(g, type, one_in(g, 2) ? any_edge(g, type) : telling_integer(g, width_of(type)));
    for (uint32_t steps = 1 + below(g, 3); steps > 0; steps--) {
        const char *sign = one_in(g, 3) ? "u" : "s";
        for (int is_upper = 0; is_upper < 2; is_upper++)
            if (one_in(g, 2))
                write_guard(g, x, is_upper, sign);
        struct tracked y = write_step(g, x);
        write_text(g, "(call $mix_i32 (%t.%C (local.get %u) ", y.type, y.local);
        if (y.type == x.type && one_in(g, 4))
            write_text(g, "(local.get %u)))", x.local);
        else
            write_text(g, "%K))", y.type, one_in(g, 4) ? any_edge(g, y.type) : near(g, y.value));
        x = y;
    }
    write_text(g, "(call $mix_%t (local.get %u)))", x.type, x.local);
    return true;
}

/* A constant, or something that the compiler knows less about. */
static uint32_t write_loop_limit(struct generator *g, wasm_type type, uint64_t value)
{
    if (one_in(g, 3))
        return write_drifting(g, type, value).local;
    uint32_t local = add_local(g, type);
    write_text(g, one_in(g, 3) ? "(local.set %u %e)" : "(local.set %u %K)", local, type, value);
    return local;
}

/* A loop whose variable may go either way, and may wrap or step over its bound. A second counter ends it. */
bool wander(struct generator *g, wasm_type type)
{
    enum { TURNS = 6 };
    static const int64_t steps[] = {1, 1, -1, -1, 2, -3, 0x40000000, INT32_MAX};
    if (g->repeats * TURNS > MOST_REPEATS)
        return false;
    type = type == WASM_I64 ? type : WASM_I32;
    uint64_t step = (uint64_t)ANY_OF(g, steps), edge = any_edge(g, type);
    write_text(g, "(block ");
    uint32_t variable = write_loop_limit(g, type, edge - step * below(g, TURNS));
    uint32_t bound = write_loop_limit(g, type, near(g, edge)), turns = add_local(g, WASM_I32);
    write_text(g, "(local.set %u (i32.const %u)) (loop ", turns, TURNS);
    bool tests_first = one_in(g, 2);
    if (tests_first)
        write_text(g, "(br_if 1 (%t.%C (local.get %u) (local.get %u)))", type, variable, bound);
    write_text(g, "(call $mix_i32 (%t.%C (local.get %u) %K))", type, variable, type,
               one_in(g, 2) ? near(g, edge) : any_edge(g, type));
    write_repeated(g, variable, TURNS);
    write_text(g, "(local.set %u (%t.add (local.get %u) %K))", variable, type, variable, type, step);
    if (!tests_first)
        write_text(g, "(br_if 1 (%t.%C (local.get %u) (local.get %u)))", type, variable, bound);
    write_text(g, "(br_if 0 (local.tee %u (i32.sub (local.get %u) (i32.const 1))))))", turns, turns);
    return true;
}
