/* A register machine with one large switch, running a program that counts Collatz steps into a histogram.
 * Usage: bytecode THOUSANDS_OF_STARTING_VALUES */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum opcode {
    SET,
    MOVE,
    ADD,
    MULTIPLY,
    AND,
    SHIFT_RIGHT,
    LOAD,
    STORE,
    JUMP,
    JUMP_EQUAL,
    JUMP_LESS,
    CALL,
    RETURN,
    HALT
};
enum { LIMIT, START, VALUE, STEPS, SCRATCH, ZERO, ONE, THREE, REGISTER_COUNT };
enum { NEXT_START = 3, COUNT_STEPS = 11, TEST = 13, ODD = 19, DONE = 22, CELL_COUNT = 1024 };

struct instruction {
    uint8_t opcode, a, b, c;
};

static struct instruction program[] = {
    {SET, ONE, 1, 0},
    {SET, THREE, 3, 0},
    {SET, START, 1, 0},
    [NEXT_START] = {CALL, COUNT_STEPS, 0, 0},
    {LOAD, SCRATCH, STEPS, 0},
    {ADD, SCRATCH, SCRATCH, ONE},
    {STORE, SCRATCH, STEPS, 0},
    {ADD, START, START, ONE},
    {JUMP_LESS, NEXT_START, START, LIMIT},
    {HALT, 0, 0, 0},
    [COUNT_STEPS] = {MOVE, VALUE, START, 0},
    {SET, STEPS, 0, 0},
    [TEST] = {JUMP_EQUAL, DONE, VALUE, ONE},
    {ADD, STEPS, STEPS, ONE},
    {AND, SCRATCH, VALUE, ONE},
    {JUMP_LESS, ODD, ZERO, SCRATCH},
    {SHIFT_RIGHT, VALUE, VALUE, ONE},
    {JUMP, TEST, 0, 0},
    [ODD] = {MULTIPLY, VALUE, VALUE, THREE},
    {ADD, VALUE, VALUE, ONE},
    {JUMP, TEST, 0, 0},
    [DONE] = {RETURN, 0, 0, 0},
};

static void run(uint64_t *r, uint64_t *cells)
{
    unsigned returns[16] = {0}, depth = 0;
    for (unsigned pc = 0;;) {
        struct instruction i = program[pc++];
        switch ((enum opcode)i.opcode) {
        case SET: r[i.a] = i.b; break;
        case MOVE: r[i.a] = r[i.b]; break;
        case ADD: r[i.a] = r[i.b] + r[i.c]; break;
        case MULTIPLY: r[i.a] = r[i.b] * r[i.c]; break;
        case AND: r[i.a] = r[i.b] & r[i.c]; break;
        case SHIFT_RIGHT: r[i.a] = r[i.b] >> r[i.c]; break;
        case LOAD: r[i.a] = cells[r[i.b] % CELL_COUNT]; break;
        case STORE: cells[r[i.b] % CELL_COUNT] = r[i.a]; break;
        case JUMP: pc = i.a; break;
        case JUMP_EQUAL: pc = r[i.b] == r[i.c] ? i.a : pc; break;
        case JUMP_LESS: pc = r[i.b] < r[i.c] ? i.a : pc; break;
        case CALL: returns[depth++ % 16] = pc, pc = i.a; break;
        case RETURN: pc = returns[--depth % 16]; break;
        case HALT: return;
        }
    }
}

int main(int argc, char **argv)
{
    static uint64_t cells[CELL_COUNT];
    uint64_t registers[REGISTER_COUNT] = {[LIMIT] = 1000 * (argc > 1 ? strtoull(argv[1], NULL, 10) : 1)};
    run(registers, cells);
    uint64_t checksum = 0;
    for (int i = 0; i < CELL_COUNT; i++)
        checksum = checksum * 1000003 + cells[i];
    printf("checksum %" PRIu64 "\n", checksum);
    return 0;
}
