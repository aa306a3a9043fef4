/* Throwing and catching. The exceptions of a try block meet in its handler, and ordinary branches on their tags take
 * them on from there. A throw that has a handler in the graph is a jump. */
#include "runtime/jit/optimizer/builder/builder.h"

#define TAG_MATCHES 0.9

struct merge *builder_handler_at(const struct builder *builder, uint32_t depth)
{
    if (depth >= builder->frames.count)
        return builder->on_throw;
    struct open_block *frame = frame_at(builder, depth);
    return frame->kind == FRAME_TRY || frame->kind == FRAME_TRY_TABLE ? &frame->handler : frame->outer_handler;
}

static void throw_from(struct builder *builder, uint32_t depth, struct node *exception)
{
    struct merge *handler = builder_handler_at(builder, depth);
    if (!builder->block)
        return;
    builder_push(builder, exception);
    if (handler)
        merge_jump(builder, handler);
    else
        builder_leave(builder, IR_THROW, &exception, 1);
}

/* Goes on from a merge that holds an exception, and returns that, or NULL if the code is dead. */
static struct node *resume_with_exception(struct builder *builder, struct merge *merge, uint32_t base)
{
    merge_resume(builder, merge, base);
    return builder->block ? VECTOR_POP(&builder->stack) : NULL;
}

static struct fork branch_on_tag(struct builder *builder, struct node *exception, uint32_t tag)
{
    value_id matches = translate_tag_test(&builder->sink, builder_value_of(builder, exception), tag);
    return builder_branch_if_nonzero(builder, builder_node_of(builder, matches), TAG_MATCHES);
}

static void push_payload(struct builder *builder, struct node *exception, uint32_t tag)
{
    value_id thrown = builder_value_of(builder, exception);
    for (uint32_t i = 0; builder->block && i < wasm_tag_signature(builder->wasm, tag)->parameter_count; i++)
        builder_push(builder, builder_node_of(builder, translate_payload(&builder->sink, thrown, tag, i)));
}

/* The try_table's own frame is gone, as its labels expect. */
static void dispatch_clauses(struct builder *builder, struct open_block *frame)
{
    struct node *exception = resume_with_exception(builder, &frame->handler, frame->base);
    for (struct wasm_list clauses = frame->clauses; builder->block && clauses.count;) {
        struct wasm_catch clause = wasm_next_catch(&clauses);
        struct fork fork =
            clause.has_tag ? branch_on_tag(builder, exception, clause.tag) : (struct fork){builder->block, NULL};
        builder->block = fork.yes;
        if (clause.has_tag)
            push_payload(builder, exception, clause.tag);
        if (clause.has_reference)
            builder_push(builder, exception);
        builder_jump_to_label(builder, clause.label);
        builder->stack.count = frame->base;
        builder->block = fork.no;
    }
    throw_from(builder, 0, exception);
}

/* What no clause has taken goes on as if it were thrown in the frame at `depth`, counted from outside. */
static void end_try_by(struct builder *builder, uint32_t depth)
{
    struct open_block *frame = &VECTOR_POP(&builder->frames);
    merge_jump(builder, &frame->label);
    if (frame->kind == FRAME_TRY_TABLE) {
        dispatch_clauses(builder, frame);
    } else {
        struct merge *uncaught = frame->kind == FRAME_TRY ? &frame->handler : &frame->other;
        throw_from(builder, depth, resume_with_exception(builder, uncaught, frame->base));
    }
    merge_resume(builder, &frame->label, frame->base);
}

void builder_end_try(struct builder *builder)
{
    end_try_by(builder, 0);
}

static void build_catch(struct builder *builder, const struct wasm_instruction *instruction)
{
    struct open_block *frame = frame_at(builder, 0);
    merge_jump(builder, &frame->label);
    frame->caught =
        resume_with_exception(builder, frame->kind == FRAME_TRY ? &frame->handler : &frame->other, frame->base);
    frame->kind = FRAME_CATCH;
    if (!builder->block || instruction->opcode == OP_CATCH_ALL)
        return;
    struct fork fork = branch_on_tag(builder, frame->caught, instruction->index);
    builder->block = fork.no;
    builder_push(builder, frame->caught);
    merge_jump(builder, &frame->other);
    builder->stack.count--;
    builder->block = fork.yes;
    push_payload(builder, frame->caught, instruction->index);
}

static void open_try(struct builder *builder, enum block_kind kind, const struct wasm_instruction *instruction)
{
    struct open_block *frame = builder_open_frame(builder, kind, instruction);
    frame->handler = frame->other = merge_of(builder, &exception_type, 1);
    if (kind == FRAME_TRY_TABLE)
        frame->clauses = instruction->list;
}

static void build_throw(struct builder *builder, uint32_t tag)
{
    const value_id *payload = builder_pop_values(builder, wasm_tag_signature(builder->wasm, tag)->parameter_count);
    value_id exception = translate_new_exception(&builder->sink, tag, payload);
    if (builder->position.inlining && builder_handler_at(builder, 0))
        translate_note_throw(&builder->sink, exception);
    throw_from(builder, 0, builder_node_of(builder, exception));
}

static void build_throw_ref(struct builder *builder)
{
    value_id exception = builder_pop_values(builder, 1)[0];
    translate_null_check(&builder->sink, exception, TRAP_NULL_EXCEPTION);
    if (!builder->has_trapped)
        throw_from(builder, 0, builder_node_of(builder, exception));
}

void build_exception_instruction(struct builder *builder, const struct wasm_instruction *instruction)
{
    switch (instruction->opcode) {
    case OP_TRY: open_try(builder, FRAME_TRY, instruction); break;
    case OP_TRY_TABLE: open_try(builder, FRAME_TRY_TABLE, instruction); break;
    case OP_CATCH:
    case OP_CATCH_ALL: build_catch(builder, instruction); break;
    case OP_DELEGATE: end_try_by(builder, instruction->index); break;
    case OP_THROW: build_throw(builder, instruction->index); break;
    case OP_THROW_REF: build_throw_ref(builder); break;
    default: throw_from(builder, 0, frame_at(builder, instruction->index)->caught); break;
    }
}
