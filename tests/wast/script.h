/* A script in the format of the WebAssembly test suite, parsed into commands. */
#pragma once

#include "base/vector.h"
#include "runtime/vm.h"
#include "runtime/wasm/text/literals.h"

enum nan_pattern { NAN_NOT_A_PATTERN, NAN_CANONICAL, NAN_ARITHMETIC };

/* An argument, or what a result must match. */
struct pattern {
    enum value_kind kind;
    struct bytes text;

    /* A number or vector. A scalar is one lane. */
    struct number_type lane;
    uint8_t bytes[16];
    uint8_t nans[4]; /* An enum nan_pattern for each lane of floats. */

    /* A reference. */
    unsigned reference_kinds; /* A bit for each enum reference_kind that matches. */
    bool has_number;
    uint64_t number;

    struct pattern *alternative; /* The next in an (either ...). */
};

enum command_kind {
    COMMAND_MODULE,     /* Loads `source` and instantiates it. */
    COMMAND_DEFINITION, /* Only loads it. */
    COMMAND_INSTANCE,   /* Instantiates the module of `subject`. */
    COMMAND_REGISTER,   /* Lets later modules import from `subject` under `name`. */
    COMMAND_ACTION,     /* Calls the function `name` of `subject`, or gets its global. */
};

struct command {
    enum command_kind kind;
    uint32_t line;
    struct bytes name, source;
    bool is_get;
    VECTOR(struct pattern) arguments;
    struct command *subject;
    bool is_registered; /* Other modules may import from it. */

    /* What must come of it. */
    enum fault_kind fault;
    struct bytes message;
    bool checks_results;
    VECTOR(struct pattern) results;

    const struct command *last_user; /* The last command whose subject it is, or itself. */

    /* The runner's own. */
    bool is_linked;          /* It belongs in the script's group. */
    struct fault link_fault; /* Why it could not join. */
    uint32_t member;
    struct instance *instance;
};

/* Of the module that it instantiates. */
static inline struct bytes command_source(const struct command *command)
{
    return (command->kind == COMMAND_INSTANCE ? command->subject : command)->source;
}

struct script {
    VECTOR(struct command *) commands;
};

/* The script lives in `arena` and points into `text`. */
MUST_CHECK bool script_parse(struct script *script, struct arena *arena, struct bytes text, struct fault *fault);
