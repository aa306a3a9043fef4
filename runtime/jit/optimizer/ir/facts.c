#include "runtime/jit/optimizer/ir/facts.h"

#include "runtime/jit/lower/operation.h"

enum {
    LESS = ORDER_LESS_BELOW | ORDER_LESS_ABOVE,
    GREATER = ORDER_GREATER_BELOW | ORDER_GREATER_ABOVE,
    BELOW = ORDER_LESS_BELOW | ORDER_GREATER_BELOW,
    ABOVE = ORDER_LESS_ABOVE | ORDER_GREATER_ABOVE,
};

static struct facts references(unsigned kinds)
{
    return (struct facts){0, HEAP_START, (uint8_t)kinds};
}

static struct facts objects_in(uint32_t first_shape, uint32_t span)
{
    return span ? (struct facts){first_shape, first_shape + span - SHAPE_SIZE, MAY_BE_OBJECT}
                : references(MAY_BE_OBJECT);
}

/* The host may hand in a struct or an array of a type that the module does not have, so those say nothing of shapes. */
static struct facts facts_of_heap_type(const struct module *module, uint32_t heap)
{
    if (wasm_heap_is_defined(heap))
        return objects_in(module->types[heap].shape, module->types[heap].cast_span);
    switch (heap) {
    case WASM_HEAP_ANY:
    case WASM_HEAP_EQ:
    case WASM_HEAP_EXTERN: return references(MAY_BE_I31 | MAY_BE_OBJECT);
    case WASM_HEAP_I31: return references(MAY_BE_I31);
    default: return references(wasm_heap_is_empty(heap) ? 0 : MAY_BE_OBJECT);
    }
}

struct facts facts_of_type(const struct module *module, wasm_type type)
{
    if (!wasm_is_ref(type))
        return type == WASM_I32 ? facts_range(INT32_MIN, INT32_MAX) : facts_range(INT64_MIN, INT64_MAX);
    struct facts facts = facts_of_heap_type(module, wasm_heap_type(type));
    /* A type that has no values gets null, so that `kinds` is never 0 for a reference. */
    if (wasm_is_nullable(type) || !facts.kinds)
        facts.kinds |= MAY_BE_NULL;
    return facts;
}

struct facts facts_of_shape(uint32_t shape)
{
    return objects_in(shape, SHAPE_SIZE);
}

struct facts facts_of_constant(wasm_type type, uint64_t bits)
{
    gc_ref ref = {(uint32_t)bits};
    if (wasm_is_ref(type) && ref_is_object(ref))
        return facts_of_shape(low_address(object_shape(ref)));
    if (wasm_is_ref(type))
        return references(ref_is_null(ref) ? MAY_BE_NULL : MAY_BE_I31);
    if (type == WASM_I32)
        return facts_range((int32_t)bits, (int32_t)bits);
    return type == WASM_I64 ? facts_range((int64_t)bits, (int64_t)bits) : facts_range(INT64_MIN, INT64_MAX);
}

struct facts facts_either(struct facts a, struct facts b)
{
    struct facts either = {MIN(a.min, b.min), MAX(a.max, b.max), 0};
    if (a.kinds && (a.kinds & MAY_BE_OBJECT) != (b.kinds & MAY_BE_OBJECT))
        either = a.kinds & MAY_BE_OBJECT ? a : b;
    either.kinds = a.kinds | b.kinds;
    return either;
}

/* With no member, `kinds` is 0 or min > max. */
static struct facts intersection(struct facts a, struct facts b)
{
    struct facts both = {MAX(a.min, b.min), MIN(a.max, b.max), a.kinds & b.kinds};
    if (a.kinds && (both.min > both.max || !(both.kinds & MAY_BE_OBJECT)))
        return references(both.kinds & ~MAY_BE_OBJECT);
    return both;
}

struct facts facts_both(struct facts a, struct facts b)
{
    struct facts both = intersection(a, b);
    return (a.kinds ? !both.kinds : both.min > both.max) ? a : both;
}

/* Order. */

unsigned orderings_of_condition(enum condition condition)
{
    static const uint8_t orderings[CONDITION_COUNT] = {
        [COND_EQ] = ORDER_EQUAL, [COND_NE] = LESS | GREATER,
        [COND_LT_S] = LESS,      [COND_GE_S] = GREATER | ORDER_EQUAL,
        [COND_GT_S] = GREATER,   [COND_LE_S] = LESS | ORDER_EQUAL,
        [COND_LT_U] = BELOW,     [COND_GE_U] = ABOVE | ORDER_EQUAL,
        [COND_GT_U] = ABOVE,     [COND_LE_U] = BELOW | ORDER_EQUAL,
    };
    return orderings[condition];
}

unsigned orderings_swapped(unsigned orderings)
{
    return (orderings & ORDER_EQUAL) | (orderings & ORDER_LESS_BELOW ? ORDER_GREATER_ABOVE : 0) |
           (orderings & ORDER_GREATER_ABOVE ? ORDER_LESS_BELOW : 0) |
           (orderings & ORDER_LESS_ABOVE ? ORDER_GREATER_BELOW : 0) |
           (orderings & ORDER_GREATER_BELOW ? ORDER_LESS_ABOVE : 0);
}

static bool may_be_less_with_same_sign(struct facts a, struct facts b)
{
    return (a.min < 0 && b.min < 0 && a.min < MIN(b.max, -1)) || (a.max >= 0 && MAX(a.min, 0) < b.max);
}

unsigned facts_orderings(struct facts a, struct facts b)
{
    if (a.kinds || b.kinds) {
        if (a.kinds == MAY_BE_NULL && b.kinds == MAY_BE_NULL)
            return ORDER_EQUAL;
        return a.kinds && b.kinds && !intersection(a, b).kinds ? LESS | GREATER : ANY_ORDER;
    }
    return (a.min <= b.max && b.min <= a.max ? ORDER_EQUAL : 0) | (a.min < 0 && b.max >= 0 ? ORDER_LESS_ABOVE : 0) |
           (b.min < 0 && a.max >= 0 ? ORDER_GREATER_BELOW : 0) |
           (may_be_less_with_same_sign(a, b) ? ORDER_LESS_BELOW : 0) |
           (may_be_less_with_same_sign(b, a) ? ORDER_GREATER_ABOVE : 0);
}

static struct facts reference_given_order(struct facts a, unsigned orderings, struct facts b)
{
    if (orderings == ORDER_EQUAL)
        return facts_both(a, b);
    if (!(orderings & ORDER_EQUAL) && b.kinds == MAY_BE_NULL)
        return facts_both(a, references(MAY_BE_I31 | MAY_BE_OBJECT));
    return a;
}

struct facts facts_given_order(struct facts a, unsigned orderings, struct facts b)
{
    if (a.kinds || b.kinds)
        return a.kinds && b.kinds ? reference_given_order(a, orderings, b) : a;
    orderings &= facts_orderings(a, b);
    if (!orderings)
        return a;
    struct facts bounds = a;
    int strict = !(orderings & ORDER_EQUAL);
    if (!(orderings & GREATER))
        bounds.max = b.max - strict;
    if (!(orderings & LESS))
        bounds.min = b.min + strict;
    if (b.min >= 0 && !(orderings & ORDER_LESS_ABOVE))
        bounds.min = MAX(bounds.min, 0);
    if (strict && facts_is_single(b) && !facts_is_single(a)) {
        bounds.min = a.min == b.min ? MAX(bounds.min, a.min + 1) : bounds.min;
        bounds.max = a.max == b.max ? MIN(bounds.max, a.max - 1) : bounds.max;
    }
    return facts_both(a, bounds);
}

/* Types. */

static bool has_own_shapes(const struct module *module, struct facts reference)
{
    return reference.min >= module->first_shape && reference.max < module->first_shape + module->shape_span;
}

static struct facts own_objects_of_form(const struct module *module, uint32_t heap)
{
    uint32_t first = module->first_shape + (heap == WASM_HEAP_ARRAY ? module->struct_span : 0);
    uint32_t span = heap == WASM_HEAP_ARRAY ? module->array_span : module->struct_span;
    return span ? objects_in(first, span) : references(0);
}

static bool is_form(uint32_t heap)
{
    return heap == WASM_HEAP_STRUCT || heap == WASM_HEAP_ARRAY;
}

/* Holds every value of `reference` that passes. */
static struct facts passing(const struct module *module, struct facts reference, const struct operation *test)
{
    uint32_t heap = wasm_heap_type(test->target);
    struct facts facts = is_form(heap) && has_own_shapes(module, reference) ? own_objects_of_form(module, heap)
                                                                            : facts_of_heap_type(module, heap);
    facts.kinds |= wasm_is_nullable(test->target) ? MAY_BE_NULL : 0;
    return facts;
}

/* Whether `passing` holds no object that fails. */
static bool is_described_exactly(const struct module *module, struct facts reference, uint32_t heap)
{
    return is_form(heap) ? has_own_shapes(module, reference) : heap != WASM_HEAP_EQ;
}

/* What is left of `reference` without the values that are sure to pass. */
static struct facts failing(const struct module *module, struct facts reference, const struct operation *test)
{
    struct facts passes = passing(module, reference, test);
    bool objects_pass = is_described_exactly(module, reference, wasm_heap_type(test->target)) &&
                        passes.min <= reference.min && reference.max <= passes.max;
    reference.kinds &= ~(passes.kinds & (objects_pass ? ANY_REFERENCE : MAY_BE_NULL | MAY_BE_I31));
    return reference;
}

enum outcome facts_decide_type(const struct module *module, struct facts reference, const struct operation *test)
{
    if (!intersection(reference, passing(module, reference, test)).kinds)
        return OUTCOME_FALSE;
    return failing(module, reference, test).kinds ? OUTCOME_UNKNOWN : OUTCOME_TRUE;
}

struct facts facts_given_type(const struct module *module, struct facts reference, const struct operation *test,
                              bool passed)
{
    return facts_both(reference, passed ? passing(module, reference, test) : failing(module, reference, test));
}
