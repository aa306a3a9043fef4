/* Random sets of parallel moves among registers and memory, run and compared with moving all values at once. */
#include "runtime/jit/moves.h"
#include "tests/support/machine.h"

#include <setjmp.h>

#include <cmocka.h>

enum { MEMORY_PLACES = 40, MOST_PLACES = REG_LIMIT + MEMORY_PLACES };

static _Alignas(16) union bits memory[MEMORY_PLACES];

static union bits read_place(const struct machine *machine, struct operand place)
{
    if (place.kind == OPERAND_IMMEDIATE)
        return (union bits){.u64 = {(uint64_t)place.immediate}};
    return place.kind == OPERAND_REG ? machine_get(machine, place.reg) : memory[place.address.offset / sizeof *memory];
}

static uint32_t list_places(struct operand *places, enum machine_type type, uint64_t *seed)
{
    uint32_t count = 0, in_memory = machine_random(seed) % MEMORY_PLACES;
    for (reg_set regs = machine_type_is_vector_class(type) ? ALLOCATABLE_VECTOR : ALLOCATABLE_GENERAL; regs;)
        places[count++] = operand_reg(reg_set_pop(&regs));
    for (uint32_t i = 0; i < in_memory; i++)
        places[count++] = operand_mem(address_at(REG_THREAD, (int32_t)(i * sizeof *memory)));
    for (uint32_t i = 1; i < count; i++) {
        uint32_t other = machine_random(seed) % (i + 1);
        struct operand swapped = places[other];
        places[other] = places[i];
        places[i] = swapped;
    }
    return count;
}

/* A rotation of the destinations makes cycles; other sources make trees that hang off them. */
static struct operand pick_source(const struct operand *places, uint32_t count, uint32_t i, uint32_t moved,
                                  enum machine_type type, uint64_t *seed)
{
    uint64_t choice = machine_random(seed) % 16;
    if (choice == 0 && type == MT_I64)
        return operand_imm((int64_t)machine_random(seed));
    return choice < 3 ? places[machine_random(seed) % count] : places[(i + 2) % moved];
}

static void check_moves(enum machine_type type, uint64_t *seed)
{
    struct machine machine = {0};
    struct masm *masm = machine_begin(&machine, seed);
    machine.thread = memory;
    for (size_t i = 0; i < MEMORY_PLACES; i++)
        memory[i] = (union bits){.u64 = {machine_random(seed), machine_random(seed)}};

    struct operand places[MOST_PLACES];
    struct move moves[MOST_PLACES];
    union bits expected[MOST_PLACES];
    uint32_t count = list_places(places, type, seed), moved = machine_random(seed) % (count + 1);
    for (uint32_t i = 0; i < count; i++) {
        moves[i] =
            (struct move){type, places[i], i < moved ? pick_source(places, count, i, moved, type, seed) : places[i]};
        expected[i] = read_place(&machine, moves[i].from);
    }
    moves_emit(masm, moves, moved);
    machine_install(&machine);
    machine_run(&machine);
    for (uint32_t i = 0; i < count; i++) {
        union bits actual = read_place(&machine, places[i]);
        assert_memory_equal(&actual, &expected[i], machine_type_size(type));
    }
    machine_end(&machine);
}

static void test_moves_happen_as_if_at_once(void **state)
{
    (void)state;
    static const enum machine_type types[] = {MT_I32, MT_I64, MT_F64, MT_V128};
    uint64_t seed = 1;
    for (unsigned round = 0; round < 2000; round++)
        check_moves(types[round % COUNT_OF(types)], &seed);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(test_moves_happen_as_if_at_once)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
