#include "runtime/wasm/summary.h"

#include "runtime/wasm/validator.h"

enum { IS_DEFERRABLE = 1, HAS_CALLS = 2, HAS_LOOPS = 4, HAS_HANDLERS = 8 };

/* All zeros for a body that is validated at every load. */
struct facts {
    uint16_t local_count, max_operands, max_blocks;
    uint8_t locals_size, flags;
};

struct entry {
    struct facts facts;
    uint32_t end_offset; /* Only a hint. */
};

/* Each body's size leads to the next, so without the hints every step would wait for memory. */
enum { PREFETCH_DISTANCE = 16 };

static struct facts facts_of(const struct wasm_function *function)
{
    uint32_t locals_size = function->code_offset - function->locals_offset;
    if (locals_size > UINT8_MAX || (function->local_count | function->max_operands | function->max_blocks) > UINT16_MAX)
        return (struct facts){0};
    return (struct facts){function->local_count, function->max_operands, function->max_blocks, locals_size,
                          IS_DEFERRABLE | function->has_calls * HAS_CALLS | function->has_loops * HAS_LOOPS |
                              function->has_handlers * HAS_HANDLERS};
}

static struct entry take_entry(struct wasm_summary *summary)
{
    struct entry entry = {0};
    if (summary->unread.size >= sizeof entry) {
        memcpy(&entry, summary->unread.data, sizeof entry);
        summary->unread = (struct bytes){summary->unread.data + sizeof entry, summary->unread.size - sizeof entry};
    }
    return entry;
}

static void prefetch_body(const struct wasm_summary *summary, struct bytes module)
{
    struct entry ahead;
    if (summary->unread.size < (PREFETCH_DISTANCE + 1) * sizeof ahead)
        return;
    memcpy(&ahead, summary->unread.data + PREFETCH_DISTANCE * sizeof ahead, sizeof ahead);
    if (ahead.end_offset < module.size)
        __builtin_prefetch(module.data + ahead.end_offset);
}

static void defer(struct wasm_function *function, const struct wasm_reader *body, struct facts facts)
{
    function->locals_offset = wasm_reader_offset(body);
    function->code_offset = function->locals_offset + facts.locals_size;
    function->end_offset = function->locals_offset + reader_left(body);
    function->local_count = facts.local_count;
    function->max_operands = facts.max_operands;
    function->max_blocks = facts.max_blocks;
    function->has_calls = facts.flags & HAS_CALLS;
    function->has_loops = facts.flags & HAS_LOOPS;
    function->has_handlers = facts.flags & HAS_HANDLERS;
    function->is_deferred = true;
}

void validate_or_defer(struct validator *validator, struct wasm_reader body, uint32_t index,
                       struct wasm_summary *summary)
{
    struct wasm_function *function = &validator->module->functions[index];
    struct facts facts = summary ? take_entry(summary).facts : (struct facts){0};
    if (facts.flags & IS_DEFERRABLE && facts.locals_size < reader_left(&body)) {
        prefetch_body(summary, validator->module->bytes);
        defer(function, &body, facts);
    } else {
        validate_function(validator, body, index, function);
        facts = validator->has_affected_module ? (struct facts){0} : facts_of(function);
    }
    if (summary && summary->made)
        buffer_append(summary->made, &(struct entry){facts, function->end_offset}, sizeof(struct entry));
}

/* ---- A deferred body */

struct deferred_body {
    const struct wasm_module *module; /* Not a group. */
    uint32_t index;
    struct arena scratch;
};

static void confirm(void *context)
{
    struct deferred_body *deferred = context;
    const struct wasm_function *claimed = &deferred->module->functions[deferred->index];
    struct wasm_reader body = wasm_reader_at(deferred->module, claimed->locals_offset);
    body.end = deferred->module->bytes.data + claimed->end_offset;
    body.escape = &deferred->scratch;
    struct validator *validator = validator_open((struct wasm_module *)deferred->module, &deferred->scratch, NULL);
    validator->is_read_only = validator->may_name_data = true;
    struct wasm_function found = {0};
    validate_function(validator, body, deferred->index, &found);
    struct facts expected = facts_of(claimed), actual = facts_of(&found);
    if (validator->has_affected_module || memcmp(&expected, &actual, sizeof actual) != 0)
        arena_fail(&deferred->scratch, FAULT_INVALID, "function %u is not as it says", deferred->index);
}

/* A member's own functions are numbered in one run in its group. */
static uint32_t index_in_member(const struct wasm_member *member, uint32_t function)
{
    const uint32_t *indices = member->indices[WASM_KIND_FUNCTION];
    uint32_t first = member->module->imported_functions;
    return indices ? first + (function - indices[first]) : function;
}

bool wasm_validate_deferred(const struct wasm_module *module, uint32_t function, struct budget *budget,
                            struct fault *fault)
{
    const struct wasm_member *member = wasm_member_at(module, module->functions[function].locals_offset);
    struct deferred_body deferred = {member->module, index_in_member(member, function), arena_open(budget)};
    bool is_confirmed = arena_run(&deferred.scratch, confirm, &deferred, fault);
    arena_close(&deferred.scratch);
    if (is_confirmed || fault->kind == FAULT_OUT_OF_MEMORY)
        return is_confirmed;
    fault->kind = FAULT_INTERNAL;
    return fault_prefix(fault, "the module's cached summary is wrong, so compile the module again: ");
}
