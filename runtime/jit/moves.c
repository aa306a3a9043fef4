/* Each place has at most one writer, so the moves form trees that hang off cycles. The trees are emitted from their
 * leaves inwards, which leaves bare cycles, and each of those takes one temporary. */
#include "runtime/jit/moves.h"

#include <stdlib.h>

enum { FEW_MOVES = 16, NO_MOVE = -1, EMITTED = -1 };

struct dependency {
    int32_t source;  /* The move that overwrites this one's source. */
    int32_t readers; /* How many moves have yet to read this one's destination, or EMITTED. */
};

/* Equal for the same place, and 0 for a constant. */
static uint64_t place_key(struct operand operand)
{
    if (operand.kind == OPERAND_MEMORY)
        return (uint64_t)(operand.address.base + 1) << 32 | (uint32_t)operand.address.offset;
    return operand.kind == OPERAND_REG ? operand.reg + 1U : 0;
}

static int compare_key(const void *key, const void *move)
{
    uint64_t first = *(const uint64_t *)key, second = place_key(((const struct move *)move)->to);
    return (first > second) - (first < second);
}

static int compare_destinations(const void *a, const void *b)
{
    uint64_t key = place_key(((const struct move *)a)->to);
    return compare_key(&key, b);
}

static int32_t find_writer(const struct move *moves, uint32_t count, struct operand place)
{
    uint64_t key = place_key(place);
    if (count > FEW_MOVES) {
        const struct move *writer = bsearch(&key, moves, count, sizeof *moves, compare_key);
        return writer ? (int32_t)(writer - moves) : NO_MOVE;
    }
    for (uint32_t i = 0; i < count; i++) {
        if (place_key(moves[i].to) == key)
            return (int32_t)i;
    }
    return NO_MOVE;
}

static void emit_keeping_temporaries(struct masm *masm, const struct move *move)
{
    if (move->to.kind == OPERAND_REG)
        masm_move(masm, move->type, move->to.reg, move->from);
    else if (place_key(move->to) != place_key(move->from))
        masm_store(masm, move->type, move->to.address, move->from);
}

/* With no temporary, an integer would go through a vector register, and be slower to load again. */
void move_emit(struct masm *masm, const struct move *move)
{
    bool is_within_memory = move->to.kind == OPERAND_MEMORY && move->from.kind == OPERAND_MEMORY;
    if (!is_within_memory || machine_type_is_vector_class(move->type)) {
        emit_keeping_temporaries(masm, move);
    } else if (place_key(move->to) != place_key(move->from)) {
        masm_move(masm, move->type, REG_TMP1, move->from);
        masm_store(masm, move->type, move->to.address, operand_reg(REG_TMP1));
    }
}

/* Emits move `i` if nothing waits to read its destination, and then those that this sets free. */
static void emit_chain(struct masm *masm, const struct move *moves, struct dependency *dependencies, int32_t i,
                       void (*emit)(struct masm *masm, const struct move *move))
{
    while (i != NO_MOVE && dependencies[i].readers == 0) {
        emit(masm, &moves[i]);
        dependencies[i].readers = EMITTED;
        i = dependencies[i].source;
        if (i != NO_MOVE)
            dependencies[i].readers--;
    }
}

static void emit_cycle(struct masm *masm, struct move *moves, struct dependency *dependencies, int32_t i)
{
    reg temporary = machine_type_is_vector_class(moves[i].type) ? REG_VECTOR_TMP : REG_TMP1;
    masm_move(masm, moves[i].type, temporary, moves[i].from);
    moves[i].from = operand_reg(temporary);
    int32_t freed = dependencies[i].source;
    dependencies[i].source = NO_MOVE;
    dependencies[freed].readers--;
    emit_chain(masm, moves, dependencies, freed, emit_keeping_temporaries);
}

static uint32_t drop_idle_moves(struct move *moves, uint32_t count)
{
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        if (place_key(moves[i].to) != place_key(moves[i].from))
            moves[kept++] = moves[i];
    }
    return kept;
}

void moves_emit(struct masm *masm, struct move *moves, uint32_t count)
{
    count = drop_idle_moves(moves, count);
    struct dependency few[FEW_MOVES] = {0};
    struct dependency *dependencies = few;
    if (count > FEW_MOVES) {
        dependencies = ARENA_ARRAY(masm_arena(masm), struct dependency, count);
        qsort(moves, count, sizeof *moves, compare_destinations);
    }
    for (uint32_t i = 0; i < count; i++) {
        dependencies[i].source = find_writer(moves, count, moves[i].from);
        if (dependencies[i].source != NO_MOVE)
            dependencies[dependencies[i].source].readers++;
    }
    for (int32_t i = 0; i < (int32_t)count; i++)
        emit_chain(masm, moves, dependencies, i, move_emit);
    for (int32_t i = 0; i < (int32_t)count; i++) {
        if (dependencies[i].readers != EMITTED)
            emit_cycle(masm, moves, dependencies, i);
    }
}
