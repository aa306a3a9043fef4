/* The evaluator of constant expressions. */
#include "runtime/loader/constant.h"

#include "runtime/exec/builtins.h"
#include "runtime/exec/stable_names.h"
#include "runtime/heap/stamp.h"

uint32_t constant_operand_count(const struct wasm_module *wasm, const struct wasm_instruction *instruction)
{
    switch (instruction->opcode) {
    case OP_STRUCT_NEW: return wasm->types[instruction->index].field_count;
    case OP_ARRAY_NEW_FIXED: return instruction->second_index;
    case OP_ARRAY_NEW_DEFAULT:
    case OP_REF_I31:
    case OP_ANY_CONVERT_EXTERN:
    case OP_EXTERN_CONVERT_ANY: return 1;
    case OP_ARRAY_NEW:
    case OP_I32_ADD:
    case OP_I32_SUB:
    case OP_I32_MUL:
    case OP_I64_ADD:
    case OP_I64_SUB:
    case OP_I64_MUL: return 2;
    default: return 0;
    }
}

bool constant_can_be_known(const struct loader *loader, const struct wasm_instruction *instruction)
{
    switch (instruction->opcode) {
    case OP_GLOBAL_GET: return loader->known_globals[instruction->index];
    case OP_STRUCT_NEW:
    case OP_STRUCT_NEW_DEFAULT:
    case OP_ARRAY_NEW_FIXED: return loader->immutable_types[instruction->index];
    /* These may be of any size, and static space is small. */
    case OP_ARRAY_NEW:
    case OP_ARRAY_NEW_DEFAULT: return false;
    default: return true;
    }
}

static struct constant number(uint64_t bits)
{
    return (struct constant){.bits = {bits}, .is_known = true};
}

static struct constant reference(uint64_t bits)
{
    return (struct constant){.bits = {bits}, .is_reference = true, .is_known = true};
}

static gc_ref static_object_new(struct loader *loader, const struct shape *shape, size_t size)
{
    uint32_t *header = loader_static_alloc(loader, align_up(size, OBJECT_ALIGNMENT), OBJECT_ALIGNMENT);
    *header = low_address(shape);
    return ref_from_pointer(header);
}

gc_ref constant_new_static_array(struct loader *loader, const struct shape *shape, uint32_t length)
{
    gc_ref array = static_object_new(loader, shape, array_size(shape, length));
    *(uint32_t *)object_at(array, ARRAY_LENGTH_OFFSET) = length;
    return array;
}

/* No store here needs a barrier: the object is static, or young and as yet unseen. */
static gc_ref new_struct(struct evaluator *evaluator, const struct wasm_instruction *instruction,
                         const struct constant *operands, uint32_t count)
{
    const struct module *module = evaluator->module;
    const struct shape *shape = low_pointer(module_shape_at(module, instruction->index, instruction->offset));
    gc_ref object = evaluator->loader ? static_object_new(evaluator->loader, shape, shape->size)
                                      : ref_from_bits(builtin_struct_new(evaluator->thread, shape));
    const struct field_layout *places = module->types[instruction->index].fields;
    const struct wasm_field *fields = module->wasm->types[instruction->index].fields;
    for (uint32_t i = 0; i < count && !ref_is_null(object); i++)
        if (!places[i].folded)
            memcpy(object_at(object, places[i].offset), operands[i].bits, storage_size(fields[i].type));
    return object;
}

static gc_ref new_fixed_array(struct evaluator *evaluator, const struct shape *shape, const struct constant *operands,
                              uint32_t count)
{
    static_assert(ARRAY_DATA_OFFSET + 16 * WASM_MAX_FIXED_ARRAY_LENGTH < HUMONGOUS_SIZE, "it has to be young");
    gc_ref array = evaluator->loader ? constant_new_static_array(evaluator->loader, shape, count)
                                     : ref_from_bits(builtin_array_new(evaluator->thread, shape, count));
    size_t size = (size_t)1 << shape->element_shift;
    for (uint32_t i = 0; i < count && !ref_is_null(array); i++)
        memcpy((uint8_t *)array_data(array) + i * size, operands[i].bits, size);
    return array;
}

static uint64_t new_array(struct evaluator *evaluator, const struct wasm_instruction *instruction,
                          const struct constant *operands, uint32_t count)
{
    const struct shape *shape = low_pointer(evaluator->module->types[instruction->index].shape);
    struct thread *thread = evaluator->thread;
    if (instruction->opcode == OP_ARRAY_NEW_FIXED)
        return ref_bits(new_fixed_array(evaluator, shape, operands, count));
    uint32_t length = operands[count - 1].bits[0];
    if (instruction->opcode == OP_ARRAY_NEW_DEFAULT)
        return builtin_array_new(thread, shape, length);
    if (shape->has_references)
        return builtin_array_new_filled_ref(thread, shape, length, operands[0].ref);
    return builtin_array_new_filled(thread, shape, length, operands[0].bits[0], operands[0].bits[1]);
}

static const struct instance *instance_or_image(const struct evaluator *evaluator)
{
    return evaluator->instance ? evaluator->instance : evaluator->module->instance_layout->image;
}

static struct constant global_value(const struct evaluator *evaluator, uint32_t index)
{
    wasm_type type = evaluator->module->wasm->globals[index].type;
    struct constant value = {.is_reference = wasm_is_ref(type), .is_known = true};
    memcpy(value.bits, instance_global(instance_or_image(evaluator), index), storage_size(type));
    return value;
}

static struct constant function_value(const struct evaluator *evaluator, uint32_t index)
{
    return reference(ref_bits(module_function_reference(evaluator->module, index)));
}

static struct constant compute(struct evaluator *evaluator, const struct wasm_instruction *instruction,
                               const struct constant *operands, uint32_t count)
{
    uint64_t a = count > 0 ? operands[0].bits[0] : 0, b = count > 1 ? operands[1].bits[0] : 0;
    struct constant vector = number(0);
    switch (instruction->opcode) {
    case OP_I32_CONST:
    case OP_I64_CONST:
    case OP_F32_CONST:
    case OP_F64_CONST: return number(instruction->bits);
    case OP_V128_CONST: memcpy(vector.bits, instruction->v128, sizeof vector.bits); return vector;
    case OP_I32_ADD: return number((uint32_t)(a + b));
    case OP_I32_SUB: return number((uint32_t)(a - b));
    case OP_I32_MUL: return number((uint32_t)(a * b));
    case OP_I64_ADD: return number(a + b);
    case OP_I64_SUB: return number(a - b);
    case OP_I64_MUL: return number(a * b);
    case OP_GLOBAL_GET: return global_value(evaluator, instruction->index);
    case OP_REF_NULL: return reference(0);
    case OP_REF_FUNC: return function_value(evaluator, instruction->index);
    case OP_REF_I31: return reference((uint32_t)(a << 1 | 1));
    case OP_ANY_CONVERT_EXTERN:
    case OP_EXTERN_CONVERT_ANY: return operands[0];
    case OP_STRUCT_NEW:
    case OP_STRUCT_NEW_DEFAULT: return reference(ref_bits(new_struct(evaluator, instruction, operands, count)));
    default: return reference(new_array(evaluator, instruction, operands, count));
    }
}

/* The operands of folded fields are always known, even where the struct as a whole is not. */
static void fill_folded_fields(const struct module *module, const struct wasm_instruction *instruction,
                               const struct constant *operands, uint32_t count)
{
    uint32_t shape = module_shape_at(module, instruction->index, instruction->offset);
    const struct field_layout *places = module->types[instruction->index].fields;
    for (uint32_t i = 0; i < MIN(count, WASM_TRACKED_FIELDS); i++)
        if (places[i].folded)
            *(gc_ref *)low_pointer(shape + places[i].offset) = operands[i].ref;
}

static bool allocates(const struct wasm_instruction *instruction)
{
    switch (instruction->opcode) {
    case OP_STRUCT_NEW:
    case OP_STRUCT_NEW_DEFAULT:
    case OP_ARRAY_NEW:
    case OP_ARRAY_NEW_DEFAULT:
    case OP_ARRAY_NEW_FIXED: return true;
    default: return false;
    }
}

static struct constant compute_if_known(struct evaluator *evaluator, const struct wasm_instruction *instruction,
                                        const struct constant *operands, uint32_t count)
{
    if (instruction->opcode == OP_STRUCT_NEW)
        fill_folded_fields(evaluator->module, instruction, operands, count);
    bool is_known = constant_can_be_known(evaluator->loader, instruction);
    for (uint32_t i = 0; i < count; i++)
        is_known &= operands[i].is_known;
    struct constant result = is_known ? compute(evaluator, instruction, operands, count) : (struct constant){0};
    if (evaluator->module->is_durable && allocates(instruction))
        VECTOR_PUSH(evaluator->loader->arena, &evaluator->module->names->constants,
                    (struct constant_site){instruction->offset, result.ref});
    return result;
}

const struct constant *constant_evaluate(struct evaluator *evaluator, uint32_t offset)
{
    struct thread *thread = evaluator->thread;
    struct wasm_reader reader = wasm_reader_at(evaluator->module->wasm, offset);
    struct wasm_instruction instruction;
    bool failed = false;
    while (!failed && (wasm_read_instruction(&reader, &instruction), instruction.opcode != OP_END)) {
        uint32_t count = constant_operand_count(evaluator->module->wasm, &instruction);
        struct constant *operands = &evaluator->stack[evaluator->count - count];
        struct constant result =
            (evaluator->loader ? compute_if_known : compute)(evaluator, &instruction, operands, count);
        evaluator->count -= count;
        evaluator->stack[evaluator->count++] = result;
        if (evaluator->loader)
            loader_spend(evaluator->loader, 1);
        else
            failed = thread->pending != PENDING_NONE || !thread_poll_if_asked(thread);
    }
    evaluator->count = 0;
    return failed ? NULL : evaluator->stack;
}

const struct constant *constant_evaluate_element(struct evaluator *evaluator,
                                                 const struct wasm_element_segment *segment, uint32_t index)
{
    if (segment->has_expressions)
        return constant_evaluate(evaluator, segment->items[index]);
    evaluator->stack[0] = function_value(evaluator, segment->items[index]);
    return evaluator->stack;
}

void constant_visit_roots(struct evaluator *evaluator, struct root_visitor *visitor)
{
    for (uint32_t i = 0; i < evaluator->count; i++)
        if (evaluator->stack[i].is_reference)
            visitor->visit(visitor, &evaluator->stack[i].ref, 1);
}
