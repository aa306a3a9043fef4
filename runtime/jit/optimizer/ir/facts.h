/* What is known of a value: a set that it is sure to lie in. */
#pragma once

#include "arch/operand.h"
#include "runtime/exec/module.h"

enum reference_kinds { MAY_BE_NULL = 1, MAY_BE_I31 = 2, MAY_BE_OBJECT = 4, ANY_REFERENCE = 7 };

/* An integer lies in [min, max], read as signed. A reference is one of `kinds` and, if it is an object, the address of
 * its shape lies in [min, max]. Of floats and vectors nothing is known. */
struct facts {
    int64_t min, max;
    uint8_t kinds; /* 0 unless it is a reference. */
};

enum outcome { OUTCOME_FALSE, OUTCOME_TRUE, OUTCOME_UNKNOWN };

/* The ways in which two integers can stand to each other, signed and unsigned. A set of them is a relation. */
enum ordering {
    ORDER_EQUAL = 1,
    ORDER_LESS_BELOW = 2,
    ORDER_LESS_ABOVE = 4,
    ORDER_GREATER_BELOW = 8,
    ORDER_GREATER_ABOVE = 16,
    ANY_ORDER = 31,
};

static inline struct facts facts_range(int64_t min, int64_t max)
{
    return (struct facts){min, max, 0};
}

static inline bool facts_is_single(struct facts facts)
{
    return facts.min == facts.max;
}

static inline bool facts_equal(struct facts a, struct facts b)
{
    return a.min == b.min && a.max == b.max && a.kinds == b.kinds;
}

struct facts facts_of_type(const struct module *module, wasm_type type);
struct facts facts_of_constant(wasm_type type, uint64_t bits);
struct facts facts_of_shape(uint32_t shape);

/* What holds if either does, and if both do. Where both cannot hold, the code is dead and the result is `a`. */
struct facts facts_either(struct facts a, struct facts b);
struct facts facts_both(struct facts a, struct facts b);

/* The orderings in which an integer condition holds, or 0 if it is not about order. */
unsigned orderings_of_condition(enum condition condition);
/* The same relation, seen from the other value. */
unsigned orderings_swapped(unsigned orderings);
/* The orderings that are possible between two integers, or two references. */
unsigned facts_orderings(struct facts a, struct facts b);
/* What is known of `a` once it stands in one of these orderings to `b`. */
struct facts facts_given_order(struct facts a, unsigned orderings, struct facts b);

struct operation;

/* For a DO_TEST_TYPE or its like. */
enum outcome facts_decide_type(const struct module *module, struct facts reference, const struct operation *test);
struct facts facts_given_type(const struct module *module, struct facts reference, const struct operation *test,
                              bool passed);
