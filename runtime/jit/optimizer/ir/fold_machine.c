/* The algebra of integers, and the ranges that their operations give. */
#include "runtime/jit/optimizer/ir/evaluate.h"
#include "runtime/jit/optimizer/ir/fold.h"

static_assert(MOP_I64_ROTR - MOP_I64_CLZ == MOP_I32_ROTR - MOP_I32_CLZ, "both widths list the same operations");

/* An operation on either width goes by the name of its 32-bit form. */
static enum machine_op generic_op(const struct node *node)
{
    enum machine_op op = node->operation.machine_op;
    return op >= MOP_I64_CLZ && op <= MOP_I64_ROTR ? op - MOP_I64_CLZ + MOP_I32_CLZ : op;
}

static bool is_generic(const struct node *node, enum machine_op op)
{
    return node_is(node, DO_MACHINE) && generic_op(node) == op;
}

static unsigned width_of(const struct node *node)
{
    return node->operation.result == WASM_I64 ? 64 : 32;
}

static void become(struct node *node, enum machine_op generic, struct node *a, struct node *b)
{
    node->operation.machine_op = width_of(node) == 64 ? generic - MOP_I32_CLZ + MOP_I64_CLZ : generic;
    node->operation.flags &= ~NEVER_WRAPS;
    node->inputs.items[0] = a;
    node->inputs.items[1] = b;
}

/* Ranges. */

static struct facts widest(const struct node *node)
{
    return width_of(node) == 64 ? facts_range(INT64_MIN, INT64_MAX) : facts_range(INT32_MIN, INT32_MAX);
}

static struct facts range_of(const struct node *value)
{
    return node_is_reference(value) ? facts_range(INT32_MIN, INT32_MAX) : value->facts;
}

/* The range between the results at the four corners, unless one of them wraps. */
static struct facts range_of_arithmetic(const struct node *node, enum machine_op op, struct facts a, struct facts b)
{
    struct facts all = widest(node), range = facts_range(INT64_MAX, INT64_MIN);
    for (unsigned corner = 0; corner < 4; corner++) {
        int64_t x = corner & 1 ? a.max : a.min, y = corner & 2 ? b.max : b.min, result;
        bool wraps = op == MOP_I32_ADD   ? __builtin_add_overflow(x, y, &result)
                     : op == MOP_I32_SUB ? __builtin_sub_overflow(x, y, &result)
                                         : __builtin_mul_overflow(x, y, &result);
        if (wraps || result < all.min || result > all.max)
            return all;
        range = facts_range(MIN(range.min, result), MAX(range.max, result));
    }
    return range;
}

/* The lowest mask of ones that covers a number that is not negative. */
static int64_t covering_mask(int64_t number)
{
    return number ? INT64_MAX >> (__builtin_clzll((uint64_t)number) - 1) : 0;
}

static struct facts range_of_shift(const struct node *node, enum machine_op op, struct facts a, struct facts b)
{
    struct facts all = widest(node);
    unsigned shift = (uint64_t)b.min & (width_of(node) - 1);
    if (!facts_is_single(b))
        return op != MOP_I32_SHL && a.min >= 0 ? facts_range(0, a.max) : all;
    if (op == MOP_I32_SHL)
        return shift < 62 ? range_of_arithmetic(node, MOP_I32_MUL, a, facts_range(1LL << shift, 1LL << shift)) : all;
    if (op == MOP_I32_SHR_S || a.min >= 0)
        return facts_range(a.min >> shift, a.max >> shift);
    return shift ? facts_range(0, all.max >> (shift - 1)) : all;
}

static struct facts range_of_binary(const struct node *node, struct facts a, struct facts b)
{
    enum machine_op op = generic_op(node);
    struct facts all = widest(node);
    switch (op) {
    case MOP_I32_ADD:
    case MOP_I32_SUB:
    case MOP_I32_MUL: return range_of_arithmetic(node, op, a, b);
    case MOP_I32_AND:
        return a.min >= 0 || b.min >= 0 ? facts_range(0, MIN(a.min < 0 ? all.max : a.max, b.min < 0 ? all.max : b.max))
                                        : all;
    case MOP_I32_OR:
    case MOP_I32_XOR: return a.min >= 0 && b.min >= 0 ? facts_range(0, covering_mask(a.max | b.max)) : all;
    case MOP_I32_SHL:
    case MOP_I32_SHR_S:
    case MOP_I32_SHR_U: return range_of_shift(node, op, a, b);
    case MOP_I32_DIV_S: return b.min > 0 ? facts_range(MIN(a.min / b.min, 0), MAX(a.max / b.min, 0)) : all;
    case MOP_I32_DIV_U: return a.min >= 0 ? facts_range(0, a.max / MAX(b.min, 1)) : all;
    case MOP_I32_REM_S: return b.min >= 0 && b.max > 0 ? facts_range(a.min < 0 ? 1 - b.max : 0, b.max - 1) : all;
    case MOP_I32_REM_U: return b.min >= 0 && b.max > 0 ? facts_range(0, b.max - 1) : all;
    default: return all;
    }
}

/* How many low bits a sign extension or a wrap keeps, or 0. */
static unsigned bits_kept(enum machine_op op)
{
    switch (op) {
    case MOP_I32_EXTEND8_S:
    case MOP_I64_EXTEND8_S: return 8;
    case MOP_I32_EXTEND16_S:
    case MOP_I64_EXTEND16_S: return 16;
    case MOP_I64_EXTEND32_S:
    case MOP_I64_EXTEND_I32_S:
    case MOP_I32_WRAP_I64: return 32;
    default: return 0;
    }
}

static bool fits(struct facts range, unsigned bits)
{
    return range.min >= -(1LL << (bits - 1)) && range.max < 1LL << (bits - 1);
}

static struct facts range_of_unary(const struct node *node, struct facts a)
{
    enum machine_op op = generic_op(node);
    unsigned bits = bits_kept(op);
    if (bits)
        return fits(a, bits) ? a : facts_range(-(1LL << (bits - 1)), (1LL << (bits - 1)) - 1);
    if (op == MOP_I64_EXTEND_I32_U)
        return a.min >= 0 ? a : facts_range(0, UINT32_MAX);
    return op >= MOP_I32_CLZ && op <= MOP_I32_POPCNT ? facts_range(0, width_of(node)) : widest(node);
}

static void narrow_range(struct node *node)
{
    struct facts a = range_of(node_input(node, 0));
    node->facts =
        facts_both(node->facts, node->inputs.count == 1 ? range_of_unary(node, a)
                                                        : range_of_binary(node, a, range_of(node_input(node, 1))));
}

/* Algebra. */

static struct node *narrow_source(struct graph *graph, const struct node *wide)
{
    if (node_is(wide, IR_CONSTANT))
        return graph_constant(graph, WASM_I32, node_bits(wide));
    return node_extends_i32(wide) ? node_input(wide, 0) : NULL;
}

/* The low half of a sum needs only the low halves of its terms. */
static struct node *fold_wrap(struct graph *graph, struct node *node)
{
    struct node *wide = node_input(node, 0);
    if (node_extends_i32(wide))
        return node_input(wide, 0);
    if (!node_is_machine(wide, MOP_I64_ADD) || !node_extends_i32(node_input(wide, 0)))
        return node;
    struct node *terms[] = {narrow_source(graph, node_input(wide, 0)), narrow_source(graph, node_input(wide, 1))};
    if (!terms[1])
        return node;
    node->operation.machine_op = MOP_I32_ADD;
    node_set_inputs(graph, node, terms, 2);
    return fold_machine(graph, node);
}

static struct node *fold_unary(struct graph *graph, struct node *node)
{
    struct node *a = node_input(node, 0);
    enum machine_op op = node->operation.machine_op;
    if (op == MOP_I32_WRAP_I64)
        return fold_wrap(graph, node);
    if (op == MOP_I64_EXTEND_I32_S && a->facts.min >= 0)
        op = node->operation.machine_op = MOP_I64_EXTEND_I32_U;
    if (op == MOP_I64_EXTEND_I32_S || op == MOP_I64_EXTEND_I32_U) {
        struct node *wide = node_is_machine(a, MOP_I32_WRAP_I64) ? node_input(a, 0) : NULL;
        bool is_signed = op == MOP_I64_EXTEND_I32_S;
        if (wide && (is_signed ? fits(wide->facts, 32) : wide->facts.min >= 0 && wide->facts.max <= UINT32_MAX))
            return wide;
        return node;
    }
    return bits_kept(op) && fits(a->facts, bits_kept(op)) ? a : node;
}

static void fold_division(struct graph *graph, struct node *node)
{
    struct node *a = node_input(node, 0), *b = node_input(node, 1);
    if (b->facts.min > 0 || b->facts.max < -1)
        node->operation.flags &= ~MAY_TRAP;
    if (a->facts.min >= 0 && b->facts.min >= 0) {
        enum machine_op op = generic_op(node);
        become(node, op == MOP_I32_DIV_S ? MOP_I32_DIV_U : op == MOP_I32_REM_S ? MOP_I32_REM_U : op, a, b);
    }
    uint64_t divisor = node_is(b, IR_CONSTANT) ? node_bits(b) : 0;
    if (!divisor || divisor & (divisor - 1) || node_has(node, MAY_TRAP))
        return;
    if (generic_op(node) == MOP_I32_REM_U)
        become(node, MOP_I32_AND, a, graph_constant(graph, b->operation.result, divisor - 1));
    else if (generic_op(node) == MOP_I32_DIV_U)
        become(node, MOP_I32_SHR_U, a, graph_constant(graph, b->operation.result, (unsigned)__builtin_ctzll(divisor)));
}

/* (x op c) op d is x op (c op d). */
static void merge_constants(struct graph *graph, struct node *node)
{
    struct node *a = node_input(node, 0);
    uint64_t merged;
    if (!node_is_machine(a, node->operation.machine_op) || node_is_reference(a) ||
        !node_is(node_input(a, 1), IR_CONSTANT))
        return;
    /* Reaching past an induction variable's step would keep both its values alive. */
    if (node_is(node_input(a, 0), IR_PHI) && generic_op(node) == MOP_I32_ADD)
        return;
    if (evaluate_machine(node->operation.machine_op, node_bits(node_input(a, 1)), node_bits(node_input(node, 1)),
                         &merged))
        become(node, generic_op(node), node_input(a, 0), graph_constant(graph, node->operation.result, merged));
}

static struct node *fold_with_constant(struct graph *graph, struct node *node)
{
    if (generic_op(node) == MOP_I32_SUB)
        become(node, MOP_I32_ADD, node_input(node, 0),
               graph_constant(graph, node->operation.result, -node_bits(node_input(node, 1))));
    if (machine_ops[node->operation.machine_op].flags & MOP_COMMUTES)
        merge_constants(graph, node);
    struct node *a = node_input(node, 0), *b = node_input(node, 1);
    int64_t constant = b->facts.min;
    switch (generic_op(node)) {
    case MOP_I32_ADD:
    case MOP_I32_OR: return constant == 0 ? a : node;
    case MOP_I32_XOR:
        if (constant == 1 && node_is(a, DO_COMPARE)) {
            node->operation = a->operation;
            node->operation.condition = condition_negate(a->operation.condition);
            node_set_inputs(graph, node, a->inputs.items, 2);
        }
        return constant == 0 ? a : node;
    case MOP_I32_MUL: return constant == 1 ? a : node;
    case MOP_I32_AND:
        return constant == -1 || (a->facts.min >= 0 && (covering_mask(a->facts.max) & ~constant) == 0) ? a : node;
    case MOP_I32_SHL:
    case MOP_I32_SHR_S:
    case MOP_I32_SHR_U:
    case MOP_I32_ROTL:
    case MOP_I32_ROTR: return (constant & (width_of(node) - 1)) == 0 ? a : node;
    default: return node;
    }
}

/* Shifts look only at the low bits of their count. */
static void drop_count_mask(struct node *node)
{
    struct node *count = node_input(node, 1);
    uint64_t needed = width_of(node) - 1;
    if (is_generic(count, MOP_I32_AND) && node_is(node_input(count, 1), IR_CONSTANT) &&
        (node_bits(node_input(count, 1)) & needed) == needed)
        node->inputs.items[1] = node_input(count, 0);
}

/* (x << n) | (x >>> (width - n)) */
static void find_rotation(struct node *node, const struct node *left, const struct node *right)
{
    if (!is_generic(left, MOP_I32_SHL) || !is_generic(right, MOP_I32_SHR_U) ||
        node_input(left, 0) != node_input(right, 0))
        return;
    struct node *up = node_input(left, 1), *down = node_input(right, 1);
    if (node_is(up, IR_CONSTANT) && node_is(down, IR_CONSTANT) &&
        (node_bits(up) + node_bits(down)) % width_of(node) == 0)
        become(node, MOP_I32_ROTL, node_input(left, 0), up);
}

static struct node *fold_binary(struct graph *graph, struct node *node)
{
    enum machine_op op = generic_op(node);
    struct node *a = node_input(node, 0), *b = node_input(node, 1);
    if (op < MOP_I32_ADD || op > MOP_I32_ROTR || node_is_reference(a))
        return node;
    if (op >= MOP_I32_DIV_S && op <= MOP_I32_REM_U)
        fold_division(graph, node);
    if (op >= MOP_I32_SHL)
        drop_count_mask(node);
    if (op == MOP_I32_OR) {
        find_rotation(node, a, b);
        find_rotation(node, b, a);
    }
    if (node_is(b, IR_CONSTANT))
        return fold_with_constant(graph, node);
    if (a == b && (op == MOP_I32_AND || op == MOP_I32_OR))
        return a;
    if (a == b && (op == MOP_I32_SUB || op == MOP_I32_XOR))
        return graph_constant(graph, node->operation.result, 0);
    return node;
}

/* Dividing by a power of two is exactly multiplying by its reciprocal. */
static void fold_float_division(struct graph *graph, struct node *node)
{
    enum { FRACTION_BITS = 52, BIAS = 1023 };
    const struct node *divisor = node_input(node, 1);
    uint64_t exponent = node_bits(divisor) >> FRACTION_BITS;
    if (!node_is(divisor, IR_CONSTANT) || node_bits(divisor) != exponent << FRACTION_BITS || !exponent ||
        exponent >= 2 * BIAS)
        return;
    node->operation.machine_op = MOP_F64_MUL;
    node->inputs.items[1] = graph_constant(graph, WASM_F64, (2 * BIAS - exponent) << FRACTION_BITS);
}

struct node *fold_machine(struct graph *graph, struct node *node)
{
    enum machine_op op = node->operation.machine_op;
    wasm_type type = node->operation.result;
    struct node *a = node_input(node, 0), *b = node_last_input(node);
    uint64_t bits;
    if (op >= MOP_FIRST_VECTOR)
        return node;
    if (node_is(a, IR_CONSTANT) && node_is(b, IR_CONSTANT) && evaluate_machine(op, node_bits(a), node_bits(b), &bits))
        return graph_constant(graph, type, bits);
    if (op == MOP_F64_DIV)
        fold_float_division(graph, node);
    if (type != WASM_I32 && type != WASM_I64)
        return node;
    if (node_is(a, IR_CONSTANT) && (machine_ops[op].flags & MOP_COMMUTES)) {
        node->inputs.items[0] = b;
        node->inputs.items[1] = a;
    }
    narrow_range(node);
    if (op == MOP_I32_ADD && a->facts.min + b->facts.min >= INT32_MIN && a->facts.max + b->facts.max <= INT32_MAX)
        node->operation.flags |= NEVER_WRAPS;
    return node->inputs.count == 1 ? fold_unary(graph, node) : fold_binary(graph, node);
}
