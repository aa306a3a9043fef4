/* Constant expressions. Each is evaluated once while loading, as far as it is known then, into static space. What
 * stays unknown is evaluated again for each instance, into the heap. */
#pragma once

#include "runtime/exec/instance.h"
#include "runtime/exec/thread.h"
#include "runtime/loader/loader.h"
#include "runtime/wasm/instruction.h"

struct constant {
    union {
        uint64_t bits[2]; /* Zero-extended. */
        gc_ref ref;
    };
    bool is_reference;
    bool is_known;
};

struct evaluator {
    const struct module *module;
    struct loader *loader; /* While loading. Otherwise NULL, and the next two are set. */
    struct thread *thread;
    struct instance *instance;
    struct constant *stack; /* With room for the instance layout's max_operands. */
    uint32_t count;
};

/* How many operands the instruction takes. Every one gives one result. */
uint32_t constant_operand_count(const struct wasm_module *wasm, const struct wasm_instruction *instruction);
/* Whether its result is known, if its operands are. */
bool constant_can_be_known(const struct loader *loader, const struct wasm_instruction *instruction);

/* The value, which is not a root. NULL, with a fault pending, only for an instance. */
const struct constant *constant_evaluate(struct evaluator *evaluator, uint32_t offset);
const struct constant *constant_evaluate_element(struct evaluator *evaluator,
                                                 const struct wasm_element_segment *segment, uint32_t index);
void constant_visit_roots(struct evaluator *evaluator, struct root_visitor *visitor);

/* Zeroed, in the module's static memory. */
gc_ref constant_new_static_array(struct loader *loader, const struct shape *shape, uint32_t length);
