/* What the files that translate instructions share. */
#pragma once

#include "runtime/jit/lower/translate.h"

#define APPLY(sink, operation, ...) \
    (sink)->apply(sink, operation, (value_id[]){__VA_ARGS__}, sizeof((value_id[]){__VA_ARGS__}) / sizeof(value_id))

/* Where a load or store goes. `base` and `index` may be NO_VALUE. */
struct place {
    value_id base, index;
    struct operation access; /* All but its code and result. */
};

value_id step_constant(struct sink *sink, wasm_type type, uint64_t bits);
value_id step_unary(struct sink *sink, enum machine_op op, value_id a);
value_id step_binary(struct sink *sink, enum machine_op op, value_id a, value_id b);
value_id step_compare(struct sink *sink, enum machine_type type, enum condition condition, value_id a, value_id b);
void step_check(struct sink *sink, enum machine_type type, enum condition condition, value_id a, value_id b,
                enum trap trap);
void step_cast(struct sink *sink, value_id reference, wasm_type source, wasm_type target, enum trap trap);
value_id step_load(struct sink *sink, struct place place, wasm_type result);
void step_store(struct sink *sink, struct place place, value_id value);
/* Any of the four loads and stores. `value` may be NO_VALUE. */
value_id step_access(struct sink *sink, enum operation_code code, struct place place, value_id value, wasm_type result);
value_id step_builtin(struct sink *sink, enum builtin builtin, wasm_type result, const value_id *arguments,
                      unsigned count);

/* The same for a builtin that copies or fills elements of this type, in an array or else in memory 0. */
value_id step_bulk(struct sink *sink, enum builtin builtin, wasm_type element, wasm_type result,
                   const value_id *arguments, unsigned count);

#define STEP_BULK(sink, builtin, element, result, ...)                   \
    step_bulk(sink, builtin, element, result, (value_id[]){__VA_ARGS__}, \
              sizeof((value_id[]){__VA_ARGS__}) / sizeof(value_id))
#define STEP_BUILTIN(sink, builtin, result, ...) \
    step_builtin(sink, builtin, result, (value_id[]){__VA_ARGS__}, sizeof((value_id[]){__VA_ARGS__}) / sizeof(value_id))

/* The value at INSTANCE + offset: a global, or a field of a table or memory. */
struct place step_place_in_instance(uint32_t offset, enum machine_type type, uint32_t alias);
/* What a load, store or atomic instruction reaches, with any check of bounds that guard pages cannot make. */
struct place step_place_in_memory(struct sink *sink, const struct wasm_instruction *instruction, value_id at);
/* An element of an array that is not null, at an index that is in bounds. */
struct place step_place_of_element(value_id array, value_id index, wasm_type type, uint32_t alias);

/* The alias class for the fields or elements that a type does not inherit. No other type shares it, so two accesses
 * of one class at one offset are to values of one type. */
static inline uint32_t alias_of_type(uint32_t canonical)
{
    return FIRST_DECLARED_ALIAS + 2 * canonical;
}

static inline uint32_t alias_of_global(uint32_t index)
{
    return FIRST_DECLARED_ALIAS + 2 * index + 1;
}

value_id translate_object_instruction(struct sink *sink, const struct wasm_instruction *instruction,
                                      const value_id *operands);
value_id translate_memory_access(struct sink *sink, const struct wasm_instruction *instruction,
                                 const value_id *operands);
value_id translate_atomic(struct sink *sink, const struct wasm_instruction *instruction, const value_id *operands);
/* Those that work on globals, tables, memories as a whole, and segments. */
value_id translate_instance_instruction(struct sink *sink, const struct wasm_instruction *instruction,
                                        const value_id *operands);
