/* Chooses how on-stack replacement treats the loops around its entry.
 *
 * Copying them gives every loop one way in, but an interpreter has several around its dispatch, each as large as
 * the function. Entered at such a dispatch loop, they are better rotated: its head becomes the head of them all. A
 * small loop within them would not do as that, so its code lasts only until one of them comes round. */
#include "runtime/jit/optimizer/builder/builder.h"

/* Bytes of source. Leaving loops is the last resort, so there the copies may be twice the function more. */
enum { COPYING_ALLOWANCE = 16 * KIB };

struct loop_extent {
    uint32_t offset, depth, size;
};

typedef VECTOR(struct loop_extent) loop_extents;

/* The loops around the entry, and last the entry's own. */
static loop_extents measure_nest(struct builder *builder)
{
    loop_extents nest = {0};
    struct wasm_reader reader = builder->reader;
    struct wasm_instruction instruction;
    uint32_t open = 0;
    for (uint32_t depth = 1; depth;) {
        wasm_read_instruction(&reader, &instruction);
        graph_spend(builder->graph, 1);
        bool is_before = instruction.offset <= builder->entry_loop;
        if (closes_block(instruction.opcode) && open && nest.items[open - 1].depth == depth) {
            struct loop_extent *loop = &nest.items[--open];
            loop->size = instruction.offset - loop->offset;
            nest.count -= is_before;
        }
        depth += opens_block(instruction.opcode);
        depth -= closes_block(instruction.opcode);
        if (instruction.opcode == OP_LOOP && is_before) {
            VECTOR_PUSH(builder_arena(builder), &nest, {instruction.offset, depth});
            open++;
        }
    }
    return nest;
}

static enum outer_loops choose_treatment(const struct builder *builder, loop_extents nest)
{
    const struct wasm_function *source = &builder->wasm->functions[builder->function->index];
    uint64_t copied = 0;
    for (uint32_t i = 0; i + 1 < nest.count; i++)
        copied += nest.items[i].size;
    if (copied == 0)
        return OUTER_LOOPS_COPIED;
    /* This setting is for tests, whose functions are small. */
    if (builder->graph->emitter->settings->jit_hide_constants)
        return builder->entry_loop % (OUTER_LOOPS_LEFT + 1);
    if (VECTOR_LAST(&nest).size >= nest.items[0].size / 2)
        return copied > COPYING_ALLOWANCE ? OUTER_LOOPS_ROTATED : OUTER_LOOPS_COPIED;
    uint64_t most = COPYING_ALLOWANCE + 2 * (uint64_t)(source->end_offset - source->code_offset);
    return copied > most ? OUTER_LOOPS_LEFT : OUTER_LOOPS_COPIED;
}

struct osr_nest osr_nest_survey(struct builder *builder)
{
    loop_extents loops = measure_nest(builder);
    struct osr_nest nest = {choose_treatment(builder, loops)};
    for (uint32_t i = 0; i + 1 < loops.count; i++)
        if (nest.treatment == OUTER_LOOPS_ROTATED || loops.items[i].size >= loops.items[0].size / 2)
            VECTOR_PUSH(builder_arena(builder), &nest.offsets, loops.items[i].offset);
    builder->graph->emitter->leaves_at_outer_loop = nest.treatment == OUTER_LOOPS_LEFT;
    return nest;
}

bool osr_nest_treats(const struct builder *builder, enum outer_loops treatment)
{
    if (builder->nest.treatment != treatment)
        return false;
    graph_spend(builder->graph, builder->nest.offsets.count / 8);
    VECTOR_EACH(offset, &builder->nest.offsets) {
        if (*offset == builder->position.offset)
            return true;
    }
    return false;
}
