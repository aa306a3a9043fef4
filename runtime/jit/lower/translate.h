/* What instructions mean, in terms of operations. Control flow, locals, `drop` and calls are left to each tier. */
#pragma once

#include "runtime/exec/module.h"
#include "runtime/jit/lower/operation.h"
#include "runtime/wasm/instruction.h"

/* A tier's name for a value. A translation may use one many times, or never, until it returns. It never branches, and
 * it makes at most 14 values besides its operands. */
typedef uint32_t value_id;

#define NO_VALUE UINT32_MAX

struct sink {
    const struct module *module;
    /* `bits` are zero-extended, and both words count only for a v128. A reference is null, an i31 or static. */
    value_id (*constant)(struct sink *sink, wasm_type type, const uint64_t bits[2]);
    /* Gives NO_VALUE if the operation has no result. */
    value_id (*apply)(struct sink *sink, const struct operation *operation, const value_id *inputs, unsigned count);
    /* The value's type, or for a reference any supertype of it, WASM_ANYREF included. */
    wasm_type (*type_of)(struct sink *sink, value_id value);
};

/* How many operands the instruction takes from the stack. */
uint32_t translate_operand_count(const struct module *module, const struct wasm_instruction *instruction);
/* `operands` are in stack order, deepest first. The result is NO_VALUE, a new value, or one of the operands. */
value_id translate_instruction(struct sink *sink, const struct wasm_instruction *instruction, const value_id *operands);

/* Pieces of control instructions. */

/* The DO_TEST_TYPE for br_on_cast, of a reference that is a `source`. */
struct operation translate_type_test(const struct module *module, wasm_type source, wasm_type target);
/* The funcref that a call_indirect or return_call_indirect calls: in bounds, not null and of the right type. */
value_id translate_indirect_callee(struct sink *sink, const struct wasm_instruction *instruction, value_id index);
/* Traps if the reference is null. */
void translate_null_check(struct sink *sink, value_id reference, enum trap trap);

value_id translate_new_exception(struct sink *sink, uint32_t tag, const value_id *payload);
/* For a throw that becomes a jump out of an inlined body: keeps that body in the backtrace, should the handler throw
 * the exception again. */
void translate_note_throw(struct sink *sink, value_id exception);
/* An i32 that is 1 if the exception, which is not null, has this tag. */
value_id translate_tag_test(struct sink *sink, value_id exception, uint32_t tag);
value_id translate_payload(struct sink *sink, value_id exception, uint32_t tag, uint32_t index);
