/* Lays out the frame, and takes the instructions one by one. */
#include "runtime/jit/baseline/baseline.h"

#include "runtime/jit/baseline/compiler.h"
#include "runtime/jit/nesting.h"
#include "runtime/jit/state.h"

enum {
    VECTOR_SIZE = 16,
    MOST_UNROLLED_CLEAR = 16 * VECTOR_SIZE,
    /* Beyond the operands: what a translation makes, and an exception with its payload. */
    SPARE_VALUES = 16,
    LARGEST_BACKLOG = 256 * KIB,
    /* Asking before every instruction would slow the common case. */
    INSTRUCTIONS_PER_ROUND = 256,
};

/* Locals. The references lie together, so that one run maps them all. */

static void place_locals(struct compiler *c, bool references)
{
    for (uint32_t i = 0; i < c->source->local_count; i++) {
        if (wasm_is_ref(c->local_types[i]) == references)
            c->local_homes[i] = next_home(&c->locals_end, c->local_types[i]);
    }
}

static void lay_out_locals(struct compiler *c)
{
    c->local_types = ARENA_ARRAY(c->arena, wasm_type, c->source->local_count);
    c->local_homes = ARENA_ARRAY(c->arena, uint32_t, c->source->local_count);
    wasm_local_types(c->module->wasm, c->function->index, c->local_types);
    place_locals(c, true);
    c->local_slots = emitter_add_slots(c->emitter, 0, 0, c->locals_end / sizeof(gc_ref));
    place_locals(c, false);
    c->frame_size = c->locals_end;
}

static void clear_locals(struct compiler *c)
{
    static const uint8_t zeros[VECTOR_SIZE];
    uint32_t size = (uint32_t)align_up(c->locals_end, VECTOR_SIZE);
    struct operand zero = operand_reg(REG_VECTOR_TMP), left = operand_reg(REG_TMP0);
    c->frame_size = size;
    masm_move(c->masm, MT_V128, REG_VECTOR_TMP, operand_v128(zeros));
    if (size <= MOST_UNROLLED_CLEAR) {
        for (uint32_t offset = 0; offset < size; offset += VECTOR_SIZE)
            masm_store(c->masm, MT_V128, frame_slot(offset), zero);
        return;
    }
    masm_move(c->masm, MT_I32, REG_TMP0, operand_imm(size));
    label again = masm_here(c->masm);
    masm_binary(c->masm, MOP_I32_SUB, REG_TMP0, left, operand_imm(VECTOR_SIZE));
    masm_store(c->masm, MT_V128, address_indexed(REG_SP, REG_TMP0, 0, 0), zero);
    masm_branch(c->masm, comparison_of(MT_I32, COND_NE, left, operand_imm(0)), again);
}

static void set_local(struct compiler *c, uint32_t local, struct operand value)
{
    struct operand home = operand_mem(frame_slot(c->local_homes[local]));
    move_emit(c->masm, &(struct move){wasm_machine_type(c->local_types[local]), home, value});
}

static void compile_local_set(struct compiler *c, const struct wasm_instruction *instruction)
{
    value_id top = c->height - 1;
    baseline_detach_from_local(c, instruction->index, top);
    set_local(c, instruction->index, value_operand(&c->stack[top]));
    if (instruction->opcode == OP_LOCAL_SET)
        baseline_pop_to(c, top);
}

static void enter_function(struct compiler *c, const struct wasm_signature *signature)
{
    if (c->source->has_calls)
        emit_entry_poll(c->emitter);
    baseline_open_profile(c);
    emit_enter_frame(c->emitter);
    if (c->source->local_count > signature->parameter_count)
        clear_locals(c);
    struct convention convention = {0};
    for (uint32_t i = 0; i < signature->parameter_count; i++)
        set_local(c, i, convention_next(&convention, wasm_machine_type(c->local_types[i])));
    c->blocks[c->depth++] = (struct block){.opcode = OP_BLOCK, .signature = *signature, .handler = NO_HANDLER};
    c->reachable = true;
}

/* Instructions. */

/* It skips those that cannot be reached. */
static void read_instruction(struct compiler *c, struct wasm_instruction *instruction)
{
    wasm_read_instruction(&c->reader, instruction);
    if (!c->reachable)
        skip_rest_of_arm(&c->reader, instruction);
    c->emitter->position.offset = instruction->offset;
}

static void compile_conditional(struct compiler *c, const struct wasm_instruction *instruction, const struct test *test)
{
    if (instruction->opcode == OP_IF)
        baseline_if(c, instruction, test);
    else
        baseline_branch_if(c, instruction->index, test, true);
}

static void compile_conditional_on_value(struct compiler *c, const struct wasm_instruction *instruction)
{
    struct test test = baseline_test_zero(c, c->height - 1, COND_NE);
    baseline_pop_to(c, c->height - 1);
    compile_conditional(c, instruction, &test);
}

static bool is_conditional_next(const struct compiler *c)
{
    uint8_t next = *c->reader.at;
    return next == wasm_opcodes[OP_IF].encoding || next == wasm_opcodes[OP_BR_IF].encoding;
}

/* A test and the branch straight after it become one. */
static void compile_plain(struct compiler *c, struct wasm_instruction *instruction)
{
    struct test test;
    if (is_conditional_next(c) && baseline_test_instruction(c, instruction, &test)) {
        read_instruction(c, instruction);
        compile_conditional(c, instruction, &test);
    } else {
        baseline_translate(c, instruction);
    }
}

static void compile_leaving(struct compiler *c, const struct wasm_instruction *instruction)
{
    switch (instruction->opcode) {
    case OP_BR: baseline_branch_to(c, block_at(c, instruction->index)); break;
    case OP_BR_TABLE: baseline_br_table(c, instruction); break;
    case OP_RETURN: baseline_branch_to(c, c->blocks); break;
    default: emit_trap(c->emitter, TRAP_UNREACHABLE); break;
    }
    c->reachable = false;
}

static void compile_instruction(struct compiler *c, struct wasm_instruction *instruction)
{
    switch (instruction->opcode) {
    case OP_NOP: break;
    case OP_DROP: baseline_pop_to(c, c->height - 1); break;
    case OP_I32_CONST: baseline_push_constant(c, WASM_I32, (uint64_t[2]){instruction->bits}); break;
    case OP_I64_CONST: baseline_push_constant(c, WASM_I64, (uint64_t[2]){instruction->bits}); break;
    case OP_LOCAL_GET: baseline_push_local(c, instruction->index); break;
    case OP_LOCAL_SET:
    case OP_LOCAL_TEE: compile_local_set(c, instruction); break;
    case OP_BLOCK:
    case OP_TRY:
    case OP_TRY_TABLE: baseline_open_block(c, instruction); break;
    case OP_LOOP: baseline_loop(c, instruction); break;
    case OP_IF:
    case OP_BR_IF: compile_conditional_on_value(c, instruction); break;
    case OP_ELSE: baseline_else(c); break;
    case OP_CATCH:
    case OP_CATCH_ALL: baseline_catch(c, instruction); break;
    case OP_END:
    case OP_DELEGATE: baseline_end(c, instruction); break;
    case OP_BR:
    case OP_BR_TABLE:
    case OP_RETURN:
    case OP_UNREACHABLE: compile_leaving(c, instruction); break;
    case OP_BR_ON_NULL:
    case OP_BR_ON_NON_NULL:
    case OP_BR_ON_CAST:
    case OP_BR_ON_CAST_FAIL: baseline_br_on(c, instruction); break;
    case OP_THROW:
    case OP_THROW_REF:
    case OP_RETHROW: baseline_throw(c, instruction); break;
    case OP_CALL:
    case OP_CALL_REF:
    case OP_CALL_INDIRECT:
    case OP_RETURN_CALL:
    case OP_RETURN_CALL_REF:
    case OP_RETURN_CALL_INDIRECT: baseline_call(c, instruction); break;
    case OP_ANY_CONVERT_EXTERN: c->stack[c->height - 1].type = WASM_ANYREF; break;
    case OP_EXTERN_CONVERT_ANY: c->stack[c->height - 1].type = WASM_EXTERNREF; break;
    default: compile_plain(c, instruction); break;
    }
}

static void clear_backlog(struct compiler *c)
{
    label onward = masm_label(c->masm);
    masm_jump(c->masm, onward);
    emit_backlog(c->emitter);
    masm_bind(c->masm, onward);
}

static void compile_body(struct compiler *c)
{
    struct wasm_instruction instruction;
    for (uint32_t count = 1; c->depth > 0; count++) {
        if (count % INSTRUCTIONS_PER_ROUND == 0 && emitter_backlog_size(c->emitter) > LARGEST_BACKLOG)
            clear_backlog(c);
        if (UNLIKELY(atomic_load_explicit(c->interrupt, memory_order_relaxed)))
            arena_fail(c->arena, *c->interrupt, "interrupted");
        read_instruction(c, &instruction);
        compile_instruction(c, &instruction);
    }
}

/* Each open block may hold a caught exception, and a handler pushes a payload that the validator never saw there. */
static size_t stack_capacity(const struct wasm_function *source)
{
    size_t handlers = source->has_handlers ? source->max_blocks + WASM_MAX_PARAMETERS : 0;
    return source->max_operands + handlers + SPARE_VALUES;
}

static void compile(void *context)
{
    struct compiler *c = context;
    c->emitter = emitter_new(c->arena, c->function, CODE_BASELINE);
    c->masm = c->emitter->masm;
    c->stack = ARENA_ARRAY(c->arena, struct stack_value, stack_capacity(c->source));
    c->blocks = ARENA_ARRAY(c->arena, struct block, c->source->max_blocks);
    baseline_open_sink(c);
    lay_out_locals(c);
    enter_function(c, wasm_function_signature(c->module->wasm, c->function->index));
    compile_body(c);
    baseline_emit_loop_transfers(c);
    baseline_close_profile(c);
    c->code = emitter_install(c->emitter, c->frame_size, 0);
    baseline_publish_loop_entries(c);
}

struct code *baseline_compile(struct function *function, const _Atomic uint32_t *interrupt, struct profile **profile,
                              struct fault *fault)
{
    struct module *module = function->module;
    const struct wasm_function *source = &module->wasm->functions[function->index];
    struct arena scratch = arena_open(jit_of(function)->budget);
    struct compiler c = {.function = function,
                         .interrupt = interrupt,
                         .arena = &scratch,
                         .module = module,
                         .source = source,
                         .reader = wasm_reader_at(module->wasm, source->code_offset),
                         .free_regs = ALLOCATABLE_REGS,
                         .profile_memory = {.module = module}};
    if (arena_run(&scratch, compile, &c, fault))
        *profile = c.profile;
    else
        profile_memory_abandon(&c.profile_memory);
    arena_close(&scratch);
    return c.code;
}
