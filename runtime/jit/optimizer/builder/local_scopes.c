/* A quick bound on where locals are live, so that handing a loop back does not keep every temporary alive. A local.set
 * that comes first in the text, with every local.get in the same arm of the same block, runs before each of them. */
#include "runtime/jit/optimizer/builder/builder.h"

struct arm {
    bool is_open;
};

struct local_scope *builder_find_scopes(struct builder *builder)
{
    struct arena *arena = builder_arena(builder);
    struct local_scope *scopes = ARENA_ARRAY(arena, struct local_scope, builder->local_count);
    struct arm **set_in = ARENA_ARRAY(arena, struct arm *, builder->local_count);
    VECTOR(struct arm *) arms = {0};
    VECTOR_RESERVE(arena, &arms, 1);
    struct wasm_reader reader = builder->reader;
    struct wasm_instruction instruction = {.opcode = OP_BLOCK};
    for (;; wasm_read_instruction(&reader, &instruction)) {
        enum wasm_opcode opcode = instruction.opcode;
        uint32_t local = instruction.index;
        if (closes_block(opcode) || parts_block(opcode))
            VECTOR_POP(&arms)->is_open = false;
        if (opens_block(opcode) || parts_block(opcode)) {
            VECTOR_PUSH(arena, &arms, ARENA_NEW(arena, struct arm));
            VECTOR_LAST(&arms)->is_open = true;
        }
        if (!arms.count)
            return scopes;
        if (opcode == OP_LOCAL_GET) {
            scopes[local].last_get = instruction.offset;
            if (!set_in[local] || !set_in[local]->is_open)
                scopes[local].first_set = 0;
        } else if ((opcode == OP_LOCAL_SET || opcode == OP_LOCAL_TEE) && !set_in[local] && !scopes[local].last_get) {
            set_in[local] = VECTOR_LAST(&arms);
            scopes[local].first_set = instruction.offset;
        }
    }
}

bool builder_local_may_be_live(const struct builder *builder, uint32_t local)
{
    if (!builder->scopes)
        return true;
    struct local_scope scope = builder->scopes[local];
    uint32_t here = builder->position.offset;
    if (here < scope.first_set)
        return false;
    VECTOR_EACH(frame, &builder->frames) {
        if (frame->kind == FRAME_LOOP && frame->offset > scope.first_set)
            here = MIN(here, frame->offset);
    }
    return here < scope.last_get;
}
