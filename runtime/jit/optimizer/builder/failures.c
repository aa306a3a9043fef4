/* Partial inlining. Most of a function that checks something is the code that words its complaint. If an inlined body
 * has changed nothing by the time it gets there, calling the function with the same arguments fails in the same way.
 * That rests on one thread running in an instance, and on both tiers computing the same bits. */
#include "runtime/jit/optimizer/builder/builder.h"

/* In instructions. A shorter arm is no larger than the call. */
enum { SHORTEST_ARM = 5, LONGEST_ARM = 300 };

/* Whether an instruction might leave an arm other than by failing. It lies within `depth` blocks of that arm. */
static bool may_leave(const struct wasm_instruction *instruction, uint32_t depth)
{
    switch (instruction->opcode) {
    case OP_BR:
    case OP_BR_IF:
    case OP_BR_ON_NULL:
    case OP_BR_ON_NON_NULL:
    case OP_BR_ON_CAST:
    case OP_BR_ON_CAST_FAIL: return instruction->index >= depth;
    case OP_BR_TABLE:
    case OP_TRY_TABLE:
    case OP_RETURN:
    case OP_RETURN_CALL:
    case OP_RETURN_CALL_INDIRECT:
    case OP_RETURN_CALL_REF: return true;
    default: return depth == 0 && (closes_block(instruction->opcode) || parts_block(instruction->opcode));
    }
}

static bool is_long_failure(const struct builder *builder)
{
    struct wasm_reader reader = builder->reader;
    struct wasm_instruction instruction;
    for (uint32_t length = 0, depth = 0; length < LONGEST_ARM; length++) {
        graph_spend(builder->graph, 1);
        wasm_read_instruction(&reader, &instruction);
        if (may_leave(&instruction, depth))
            return false;
        if (depth == 0 && (instruction.opcode == OP_THROW || instruction.opcode == OP_UNREACHABLE))
            return length >= SHORTEST_ARM;
        depth += opens_block(instruction.opcode);
        depth -= closes_block(instruction.opcode);
    }
    return false;
}

void builder_outline_failure(struct builder *builder)
{
    const struct node *original = builder->repeatable_call;
    if (!original || builder_handler_at(builder, 0) != builder->on_throw || !is_long_failure(builder))
        return;
    struct node *call = node_copy(builder->graph, original);
    call->operation.flags |= NEVER_RETURNS;
    block_append(builder->block, call);
    if (builder->on_throw)
        builder_catch_after_call(builder, builder->on_throw);
    builder_trap(builder, TRAP_UNREACHABLE);
}
