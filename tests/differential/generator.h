/* What the files of the generator share.
 *
 * A module ends soon because loops count to a small bound and calls go to cheap, earlier functions; every other loop
 * turn and call first takes a unit of fuel. It is deterministic because NaNs are made canonical wherever their bits
 * could show, and because it has no relaxed SIMD. */
#pragma once

#include "runtime/wasm/module.h"
#include "runtime/wasm/opcodes.h"
#include "tests/differential/batch.h"
#include "tests/differential/generate.h"

enum {
    MOST_TYPES = 24,
    MOST_VALUES = 20, /* In a signature, and fields in a struct. */
    MOST_FUNCTIONS = 12,
    MOST_GLOBALS = 16,
    MOST_LOCALS = 2048,
    MOST_LABELS = 64,
    MOST_PRODUCTIONS = 48,
    MOST_REPEATS = 200, /* Of one instruction by counted loops, in one call. */
    TAG_COUNT = 3,
    CONSTANTS_PER_TYPE = 2,
    SHORTEST_ARRAY = 4, /* Unless it is reckless. */
    TABLE_SIZE = 8,
    DATA_SIZE = 256,
};

struct types {
    uint32_t count;
    wasm_type items[MOST_VALUES];
};

struct type_plan {
    struct types parameters, results;
    struct wasm_field fields[MOST_VALUES];
    uint32_t constant_fields; /* So many come first that are only ever given constants, like a vtable. */
    bool is_resumable;        /* The first parameter says where a function starts, and is nearly always 0. */
};

struct local {
    wasm_type type;
    bool is_readable, is_writable;
    bool is_spare; /* It cannot be null, and must be set again before it is read. */
};

/* Of a loop that stands for gotos. */
struct gotos {
    uint32_t state, turns; /* Locals. */
    uint32_t cases, current;
};

struct label {
    struct types types;
    bool is_target; /* Any code may branch to it. */
    bool is_catch;  /* Of a legacy catch. */
    struct gotos gotos;
};

struct function_plan {
    uint32_t type;
    uint64_t cost; /* About how many instructions a call runs. */
};

struct generator {
    uint64_t random;
    struct buffer *text;

    /* Each module has habits of its own, so that rare combinations come up. */
    uint8_t expression_bias[MOST_PRODUCTIONS], statement_bias[MOST_PRODUCTIONS];
    unsigned recklessness; /* In how many of a thousand cases it leaves out a guard against a trap. */
    bool has_vectors, has_legacy_exceptions;
    bool has_long_loops; /* Long enough to be entered by optimised code, which they wait for. */

    struct wasm_module module; /* Only its types. */
    struct wasm_defined_type types[MOST_TYPES];
    struct type_plan plans[MOST_TYPES];
    struct types palette; /* The types that most values have. */
    struct types tags[TAG_COUNT];
    struct wasm_limits memories[2];
    wasm_type globals[MOST_GLOBALS];
    struct function_plan functions[MOST_FUNCTIONS];
    uint32_t memory_count, global_count, function_count, class_count;
    uint32_t types_with_constants; /* A later type may only be named where null will do. */

    /* The function being written. */
    uint32_t function;
    struct local locals[MOST_LOCALS];
    struct label labels[MOST_LABELS];
    uint32_t local_count, label_count;
    int depth, size_left, try_depth;
    uint64_t repeats; /* How often a call may run the code being written. */
};

/* Chance. */

uint64_t random_bits(struct generator *g);
uint32_t below(struct generator *g, uint32_t bound);
bool one_in(struct generator *g, uint32_t cases);
bool is_reckless(struct generator *g);
uint64_t telling_integer(struct generator *g, unsigned bits);
#define ANY_OF(g, array) ((array)[below(g, COUNT_OF(array))])

/* Writing. In a template, these stand for:
 *
 *     %u  an unsigned     %s  a string       %t  the name of a wasm_type     %l  the names of a struct types *
 *     %i  any i32         %c  a condition    %e  a value of a wasm_type      %v  values of a struct types *
 *     %k  a constant of a wasm_type          %S  some statements             %o  an object of a defined type
 *     %C  a comparison, such as lt_s         %a  an address in a memory
 *     %A  arguments for a function type      %K  a constant of a wasm_type, with the bits of a uint64_t
 *     %r  a rare condition, which holds only in late runs, after a profile has been taken
 *     %d  a condition for code that is doomed to trap: it holds in the last run at most
 */
void write_text(struct generator *g, const char *template, ...);

void write_constant(struct generator *g, wasm_type type);
void write_expression(struct generator *g, wasm_type type);
/* A value whose every bit is likely to matter, so that it shows if any is lost. */
void write_noise(struct generator *g, wasm_type type);
void write_condition(struct generator *g);
/* Not null, unless it is reckless. */
void write_object(struct generator *g, uint32_t type);
void write_statements(struct generator *g);
/* The body of a loop, which may read its counter. */
void write_repeated(struct generator *g, uint32_t counter, uint32_t turns);
/* A new struct or array of exactly this type. */
void write_new(struct generator *g, uint32_t index);
/* What follows `get` for a field of this type. */
const char *any_extension(struct generator *g, wasm_type stored);
/* A loop of gotos, which starts at the case that this local names. */
void write_states(struct generator *g, uint32_t state);
/* Takes a value off the stack and folds it into the hash. */
void write_observation(struct generator *g, wasm_type type);
/* Takes values off the stack, into locals or the hash. */
void write_consumers(struct generator *g, const struct types *types);
void write_address(struct generator *g, uint32_t memory);
/* A load or store, if there is one of this type. */
bool write_access(struct generator *g, wasm_type type, bool is_store);
/* An array and an index in it. */
void write_element(struct generator *g, uint32_t array);
/* A call that leaves the results of a function type, or with `is_tail` leaves the function. */
void write_call(struct generator *g, uint32_t type, bool is_tail);
/* A try that has these results. */
void write_try(struct generator *g, const struct types *results);
/* The declarations of a few classes, and a production that uses them. */
void write_classes(struct generator *g);
bool use_instance(struct generator *g, wasm_type type);
/* What the generated functions call, and the exports. */
void write_support(struct generator *g);

/* Productions. One that does not apply writes nothing and returns false. */

struct production {
    unsigned weight;
    bool (*write)(struct generator *g, wasm_type type);
};

void write_production(struct generator *g, const struct production *productions, const uint8_t *bias, size_t count,
                      wasm_type type);

/* Those that have files of their own: one for expressions, and then some for statements. */
bool compute_by_idiom(struct generator *g, wasm_type type);
bool pass_a_box(struct generator *g, wasm_type type);
bool walk_a_cursor(struct generator *g, wasm_type type);
bool fill_from_neighbours(struct generator *g, wasm_type type);
bool follow_an_object(struct generator *g, wasm_type type);
bool set_late(struct generator *g, wasm_type type);
bool probe_edges(struct generator *g, wasm_type type);
bool wander(struct generator *g, wasm_type type);
bool go_to(struct generator *g, wasm_type type);
bool go_through_states(struct generator *g, wasm_type type);

/* Types, locals and labels. */

bool fits(const struct generator *g, wasm_type type, wasm_type wanted);
wasm_type any_type(struct generator *g);
struct types any_types(struct generator *g, uint32_t most);
/* A defined type of this form that is at or below `heap`, or WASM_NO_INDEX. */
uint32_t any_type_below(struct generator *g, enum wasm_form form, uint32_t heap);
uint32_t any_of_form(struct generator *g, enum wasm_form form);
/* A function whose type is at or below `heap`. */
uint32_t any_function(struct generator *g, uint32_t heap);

/* A local that only the caller uses. */
uint32_t add_local(struct generator *g, wasm_type type);
/* A local to read as `type`, or to write a `type` to, or WASM_NO_INDEX. */
uint32_t any_local(struct generator *g, wasm_type type, bool is_written);
/* Returns the number in its name. */
uint32_t open_label(struct generator *g, const struct types *types, bool is_target);
void close_label(struct generator *g);

static inline struct types just(wasm_type type)
{
    return (struct types){1, {type}};
}

/* Runs through 0 to count - 1, from a random start. */
#define EACH_FROM_RANDOM(g, index, count)                                                                      \
    for (uint32_t index##_left = (count), index = index##_left ? below(g, index##_left) : 0; index##_left > 0; \
         index##_left--, index = (index + 1) % (count))
