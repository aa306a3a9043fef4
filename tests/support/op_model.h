/* What each machine operation means, in plain C, for generated code to be compared with. */
#pragma once

#include "tests/support/machine.h"

struct outcome {
    union bits value;
    unsigned trap;     /* One of MOP_TRAPS, or 0. */
    unsigned nan_size; /* If not 0, the result has float lanes of this size, and any quiet NaN may stand for another. */
};

/* Of the instruction, only `op`, `lane` and `shuffle` count. An i32 or f32 result is zero-extended. */
struct outcome model_op(const struct machine_instruction *instruction, const union bits inputs[3]);
struct outcome model_scalar_op(enum machine_op op, uint64_t a, uint64_t b);
bool model_comparison(enum machine_type type, enum condition condition, uint64_t a, uint64_t b);

/* Whether the instruction may give more than one result for these inputs. */
bool model_is_relaxed(enum machine_op op, const union bits inputs[3]);

/* A value of a register type, often one at the edge of some range. */
union bits model_random_value(enum machine_type type, uint64_t *seed);

uint64_t lane_get(union bits value, unsigned size, unsigned lane);
void lane_set(union bits *value, unsigned size, unsigned lane, uint64_t bits);

static inline int64_t sign_extended(uint64_t bits, unsigned width)
{
    return (int64_t)(bits << (64 - width)) >> (64 - width);
}

static inline uint64_t zero_extended(uint64_t bits, unsigned width)
{
    return bits << (64 - width) >> (64 - width);
}

static inline double float_of_bits(uint64_t bits, unsigned size)
{
    union bits value = {.u64 = {bits}};
    return size == 8 ? value.f64[0] : value.f32[0];
}

static inline uint64_t bits_of_float(double number, unsigned size)
{
    return size == 8 ? (union bits){.f64 = {number}}.u64[0] : (union bits){.f32 = {(float)number}}.u32[0];
}
