/* How instructions nest, for compilers that read ahead or skip. */
#pragma once

#include "runtime/wasm/instruction.h"

static inline bool opens_block(enum wasm_opcode opcode)
{
    return wasm_opcodes[opcode].immediates == IMM_BLOCK || opcode == OP_TRY_TABLE;
}

static inline bool parts_block(enum wasm_opcode opcode)
{
    return opcode == OP_ELSE || opcode == OP_CATCH || opcode == OP_CATCH_ALL;
}

static inline bool closes_block(enum wasm_opcode opcode)
{
    return opcode == OP_END || opcode == OP_DELEGATE;
}

/* From `instruction`, which has just been read, reads on to the one that ends or parts the innermost block. Returns how
 * many it passed over. */
static inline uint32_t skip_rest_of_arm(struct wasm_reader *reader, struct wasm_instruction *instruction)
{
    uint32_t skipped = 0;
    for (uint32_t depth = 0; depth || !(closes_block(instruction->opcode) || parts_block(instruction->opcode));
         skipped++) {
        depth += opens_block(instruction->opcode);
        depth -= closes_block(instruction->opcode);
        wasm_read_instruction(reader, instruction);
    }
    return skipped;
}
