/* Fused adapters: a synchronous call from one component to another, as one function that lifts and lowers each part of
 * a value in the same step, with nothing in between.
 *
 * Both sides flatten a type alike, so a value goes either from flat values to flat values, or from memory to memory.
 * The code for a type is written out in full. Calls whose types are too large for that, or have handles, or have
 * strings that are not UTF-8, are left to the runtime. */
#include "runtime/component/link/generator.h"

enum {
    MAX_FUSED_WEIGHT = 500,
    MAX_TOTAL_FUSED_WEIGHT = 50000,
    MAX_FUSED_DEPTH = 16,
    LONGEST_INLINE_SCAN = 256, /* The runtime checks a longer string faster. */
};

/* The adapter module's indices for what a side's options name, or CANON_NONE. */
struct side {
    const struct canon_options *options;
    uint32_t memory, realloc, check_utf8;
};

struct fusion {
    struct generator *generator;
    struct side *from, *to;
    const char *letters; /* The types of the flat values, which go from the locals $inN to $outN. */
    uint32_t depth;      /* Of ranges. Each has the locals $fromN, $toN, $lengthN and $sizeN. */
};

/* A flat value, or else an offset from the pointers of the innermost range. */
struct place {
    bool is_flat;
    uint32_t at;
};

#define EMIT(...) generator_emit(fusion->generator, __VA_ARGS__)

static struct wasm_item item_of(const struct generator *generator, uint32_t relocation)
{
    return generator->linker->relocations.items[relocation].item;
}

static void trap_if(const struct fusion *fusion, enum adapter_trap trap)
{
    EMIT(" if");
    generator_emit_trap(fusion->generator, trap);
    EMIT(" end");
}

static struct place place_of_member(struct place place, const struct type_member *member, uint32_t flat_offset)
{
    return (struct place){place.is_flat, place.at + (place.is_flat ? flat_offset : member->offset)};
}

/* Scalars of up to 32 bits. In a variant, their flat values may be wider. */

static void load(const struct fusion *fusion, struct place place, uint32_t size)
{
    if (place.is_flat)
        EMIT(" local.get $in%u%s", place.at, fusion->letters[place.at] == 'I' ? " i32.wrap_i64" : "");
    else
        EMIT(" local.get $from%u i32.load%s %u offset=%u", fusion->depth,
             size == 1   ? "8_u"
             : size == 2 ? "16_u"
                         : "",
             fusion->from->memory, place.at);
}

/* Of the value on the stack, which also stays in $value. */
static void store(const struct fusion *fusion, struct place place, uint32_t size)
{
    if (place.is_flat)
        EMIT(" local.tee $value%s local.set $out%u", fusion->letters[place.at] == 'I' ? " i64.extend_i32_u" : "",
             place.at);
    else
        EMIT(" local.set $value local.get $to%u local.get $value i32.store%s %u offset=%u", fusion->depth,
             size == 1   ? "8"
             : size == 2 ? "16"
                         : "",
             fusion->to->memory, place.at);
}

static void transfer_scalar(const struct fusion *fusion, const struct component_type *type, struct place place)
{
    if (place.is_flat && (type->size == 8 || fusion->letters[place.at] == 'f')) {
        EMIT(" local.get $in%u local.set $out%u", place.at, place.at);
        return;
    }
    if (type->size == 8) {
        EMIT(" local.get $to%u local.get $from%u i64.load %u offset=%u i64.store %u offset=%u", fusion->depth,
             fusion->depth, fusion->from->memory, place.at, fusion->to->memory, place.at);
        return;
    }
    load(fusion, place, type->size);
    if (type->kind == TYPE_BOOL)
        EMIT(" i32.const 0 i32.ne");
    else if (type->kind == TYPE_S8 || type->kind == TYPE_S16)
        EMIT(" i32.extend%u_s", 8 * type->size);
    else if (type->kind == TYPE_FLAGS || type->size < 4)
        EMIT(" i32.const %u i32.and", UINT32_MAX >> (32 - (type->kind == TYPE_FLAGS ? type->count : 8 * type->size)));
    store(fusion, place, type->size);
    if (type->kind == TYPE_CHAR) {
        /* This moves the surrogates, and nothing else below 0x110000, out of range. */
        EMIT(" local.get $value i32.const 0xd800 i32.xor i32.const 0x800 i32.sub i32.const 0x10f800 i32.ge_u");
        trap_if(fusion, ADAPTER_TRAP_BAD_CHAR);
    }
}

/* Ranges: $sizeN bytes at $fromN, which go to $toN. */

static void check_range(const struct fusion *fusion, const char *pointer, const struct side *side, uint32_t alignment,
                        enum adapter_trap bounds)
{
    if (alignment > 1) {
        EMIT(" local.get $%s%u i32.const %u i32.and", pointer, fusion->depth, alignment - 1);
        trap_if(fusion, ADAPTER_TRAP_UNALIGNED);
    }
    EMIT(" local.get $%s%u i64.extend_i32_u local.get $size%u i64.add"
         " memory.size %u i64.extend_i32_u i64.const %d i64.mul i64.gt_u",
         pointer, fusion->depth, fusion->depth, side->memory, WASM_PAGE_SIZE);
    trap_if(fusion, bounds);
}

/* As transfer_reallocate does. The context waits on the stack meanwhile. */
static void allocate(const struct fusion *fusion, uint32_t alignment, enum adapter_trap bounds)
{
    int slots =
        fusion->generator->linker->instances.items[fusion->to->options->instance].needs_tasks ? CONTEXT_SLOTS : 0;
    for (int i = 0; i < slots; i++)
        EMIT(" global.get %d i32.const 0 global.set %d", i, i);
    EMIT(" i32.const 1 global.set %d i32.const 0 i32.const 0 i32.const %u local.get $size%u i32.wrap_i64"
         " call %u local.set $to%u i32.const 0 global.set %d",
         GLOBAL_CONFINED, alignment, fusion->depth, fusion->to->realloc, fusion->depth, GLOBAL_CONFINED);
    for (int i = slots; i-- > 0;)
        EMIT(" global.set %d", i);
    check_range(fusion, "to", fusion->to, alignment, bounds);
}

/* A short string of ASCII needs no more than this. */
static void check_utf8(const struct fusion *fusion)
{
    uint32_t n = fusion->depth, memory = fusion->from->memory;
    EMIT(" block block local.get $length%u i32.const %d i32.gt_u br_if 0 local.get $length%u local.set $value", n,
         LONGEST_INLINE_SCAN, n);
    EMIT(" loop local.get $value i32.const 8 i32.ge_u if"
         "   local.get $from%u local.get $value i32.const 8 i32.sub local.tee $value i32.add i64.load %u"
         "   i64.const 0x8080808080808080 i64.and i64.eqz br_if 1 br 2 end end",
         n, memory);
    EMIT(" loop local.get $value i32.eqz br_if 2"
         "   local.get $from%u local.get $value i32.const 1 i32.sub local.tee $value i32.add i32.load8_u %u"
         "   i32.const 0x80 i32.lt_u br_if 0 end",
         n, memory);
    EMIT(" end local.get $from%u local.get $length%u call %u end", n, n, fusion->from->check_utf8);
}

static void transfer(struct fusion *fusion, const struct component_type *type, struct place place);

static void transfer_items(struct fusion *fusion, const struct component_type *element)
{
    uint32_t n = fusion->depth;
    if (!element || type_is_number(element)) {
        EMIT(" local.get $to%u local.get $from%u local.get $size%u i32.wrap_i64 memory.copy %u %u", n, n, n,
             fusion->to->memory, fusion->from->memory);
        return;
    }
    EMIT(" local.get $length%u if loop", n);
    transfer(fusion, element, (struct place){0});
    EMIT(
        " local.get $from%u i32.const %u i32.add local.set $from%u local.get $to%u i32.const %u i32.add local.set $to%u"
        " local.get $length%u i32.const 1 i32.sub local.tee $length%u br_if 0 end end",
        n, element->size, n, n, element->size, n, n, n);
}

/* A string has no element type. */
static void transfer_range(struct fusion *fusion, const struct component_type *element, struct place place)
{
    struct place length = place_of_member(place, &(struct type_member){.offset = sizeof(uint32_t)}, 1);
    enum adapter_trap bounds = element ? ADAPTER_TRAP_LIST_BOUNDS : ADAPTER_TRAP_STRING_BOUNDS;
    uint32_t alignment = element ? element->alignment : 1, n = fusion->depth + 1;
    struct fusion inner = *fusion;
    inner.depth = n;
    load(fusion, place, sizeof(uint32_t));
    load(fusion, length, sizeof(uint32_t));
    EMIT(" local.tee $length%u i64.extend_i32_u i64.const %u i64.mul local.set $size%u local.set $from%u", n,
         element ? element->size : 1, n, n);
    check_range(&inner, "from", fusion->from, alignment, bounds);
    EMIT(" local.get $size%u i64.const %d i64.gt_u", n, COMPONENT_MAX_LIST_SIZE);
    trap_if(fusion, ADAPTER_TRAP_TOO_LONG);
    EMIT(" local.get $total local.get $size%u i64.add local.tee $total i64.const %d i64.gt_u", n,
         COMPONENT_MAX_LIFTED_SIZE);
    trap_if(fusion, ADAPTER_TRAP_TOO_LARGE);
    if (!element)
        check_utf8(&inner);
    allocate(&inner, alignment, bounds);
    EMIT(" local.get $to%u", n);
    store(fusion, place, sizeof(uint32_t));
    EMIT(" local.get $length%u", n);
    store(fusion, length, sizeof(uint32_t));
    transfer_items(&inner, element);
}

static void transfer_cases(struct fusion *fusion, const struct component_type *type, struct place place)
{
    load(fusion, place, type->tag_size);
    store(fusion, place, type->tag_size);
    EMIT(" local.get $value i32.const %u i32.ge_u", type->count);
    trap_if(fusion, ADAPTER_TRAP_BAD_DISCRIMINANT);
    EMIT(" block");
    for (uint32_t i = 0; i < type->count; i++) {
        if (!type->members[i].type)
            continue;
        EMIT(" local.get $value i32.const %u i32.eq if", i);
        transfer(fusion, type->members[i].type, place_of_member(place, &type->members[i], 1));
        EMIT(" br 1 end");
    }
    EMIT(" end");
}

static void transfer(struct fusion *fusion, const struct component_type *type, struct place place)
{
    if (type->kind == TYPE_RECORD || type->kind == TYPE_TUPLE || type->kind == TYPE_FUNCTION) {
        for (uint32_t i = 0, flat_offset = 0; i < type->count; flat_offset += type->members[i++].type->flat_count)
            transfer(fusion, type->members[i].type, place_of_member(place, &type->members[i], flat_offset));
    } else if (type_has_cases(type)) {
        transfer_cases(fusion, type, place);
    } else if (type->traits & HAS_POINTERS) {
        transfer_range(fusion, type->element, place);
    } else {
        transfer_scalar(fusion, type, place);
    }
}

/* For values too many to be flat, which lie where flat value `pointer` says. */
static void begin_spilled(const struct fusion *fusion, const struct component_type *type, uint32_t pointer)
{
    EMIT(" local.get $in%u local.set $from0 i64.const %u local.set $size0", pointer, type->size);
    check_range(fusion, "from", fusion->from, type->alignment, ADAPTER_TRAP_VALUE_BOUNDS);
}

/* Leaves the callee's arguments on the stack. */
static void transfer_arguments(struct fusion *fusion, const struct component_type *function)
{
    if (function->flat_count > MAX_FLAT_PARAMETERS) {
        begin_spilled(fusion, function, 0);
        allocate(fusion, function->alignment, ADAPTER_TRAP_VALUE_BOUNDS);
        transfer(fusion, function, (struct place){0});
        EMIT(" local.get $to0");
        return;
    }
    transfer(fusion, function, (struct place){.is_flat = true});
    for (uint32_t i = 0; i < function->flat_count; i++)
        EMIT(" local.get $out%u", i);
}

/* The callee's result is flat value `slot`. The caller's pointer for it is the parameter of that number. */
static void transfer_result(struct fusion *fusion, const struct component_type *result, uint32_t slot)
{
    EMIT(" local.set $in%u i64.const 0 local.set $total", slot);
    if (result->flat_count <= MAX_FLAT_RESULTS) {
        transfer(fusion, result, (struct place){true, slot});
        EMIT(" local.get $out%u", slot);
        return;
    }
    begin_spilled(fusion, result, slot);
    EMIT(" local.get %u local.set $to0", slot);
    check_range(fusion, "to", fusion->to, result->alignment, ADAPTER_TRAP_VALUE_BOUNDS);
    transfer(fusion, result, (struct place){0});
}

static void declare_locals(const struct fusion *fusion, uint32_t depth)
{
    EMIT(" (local $value i32) (local $total i64)");
    for (uint32_t i = 0; fusion->letters[i]; i++) {
        const char *type = type_of_letter(fusion->letters[i]);
        EMIT(" (local $in%u %s) (local $out%u %s)", i, type, i, type);
    }
    for (uint32_t n = 0; n < depth; n++)
        EMIT(" (local $from%u i32) (local $to%u i32) (local $length%u i32) (local $size%u i64)", n, n, n, n);
}

static bool has_strings(const struct component_type *type)
{
    if (!type || !(type->traits & HAS_POINTERS))
        return false;
    for (uint32_t i = 0; i < type->count; i++)
        if (has_strings(type->members[i].type))
            return true;
    return type->kind == TYPE_STRING || has_strings(type->element);
}

static struct side import_side(struct generator *generator, const struct canon_options *options, bool needs_strings)
{
    struct linker *linker = generator->linker;
    struct side side = {options, CANON_NONE, CANON_NONE, CANON_NONE};
    if (options->memory != CANON_NONE)
        side.memory = generator_import_memory(generator, item_of(generator, options->memory));
    if (options->realloc != CANON_NONE)
        side.realloc = generator_import_function(generator, item_of(generator, options->realloc), "iiii:i");
    if (options->memory != CANON_NONE && needs_strings) {
        struct builtin *check =
            builtin_add(linker, (struct canon){CANON_ADAPTER_CHECK_UTF8, .options = CANON_NO_OPTIONS});
        relocation_add(linker, &check->canon.options.memory, WASM_KIND_MEMORY, item_of(generator, options->memory));
        side.check_utf8 = generator_import_builtin(generator, linker->builtins.count - 1);
    }
    return side;
}

static void call_post_return(const struct fusion *fusion, uint32_t slot)
{
    uint32_t post_return = fusion->from->options->post_return;
    if (post_return == CANON_NONE)
        return;
    char result = fusion->letters[slot];
    if (result)
        EMIT(" local.get $in%u", slot);
    EMIT(" i32.const 1 global.set %d call %u i32.const 0 global.set %d", GLOBAL_CONFINED,
         generator_import_function(fusion->generator, item_of(fusion->generator, post_return),
                                   result ? (char[]){result, ':', 0} : ":"),
         GLOBAL_CONFINED);
}

void emit_fused_adapter(struct generator *generator, const struct builtin *lower)
{
    const struct component_function *function = lower->callee;
    const struct component_type *type = function->type;
    struct side caller = import_side(generator, &lower->canon.options, has_strings(type));
    struct side callee = import_side(generator, &function->options, has_strings(type));
    /* The flat values are the callee's parameters, and then its result. */
    struct flat_signature signature = canon_signature(&(struct canon){CANON_LIFT, .type = type, function->options});
    uint32_t count = strcspn(signature.text, ":");
    const char *letters =
        arena_format(generator->linker->arena, "%.*s%s", (int)count, signature.text, signature.text + count + 1);
    struct fusion *fusion = &(struct fusion){generator, &caller, &callee, letters};
    generator->fused_weight += type->weight;

    declare_locals(fusion, type->depth);
    for (uint32_t i = 0; i < count; i++)
        EMIT(" local.get %u local.set $in%u", i, i);
    EMIT(" global.get %d", GLOBAL_CONFINED);
    trap_if(fusion, ADAPTER_TRAP_CANNOT_LEAVE);
    if (generator->has_exceptions)
        EMIT(" block try_table (catch_all 0)");
    transfer_arguments(fusion, type);
    EMIT(" call %u", generator_import_function(generator, item_of(generator, function->core), signature.text));
    *fusion = (struct fusion){generator, &callee, &caller, letters};
    if (type->element)
        transfer_result(fusion, type->element, count);
    call_post_return(fusion, count);
    if (generator->has_exceptions) {
        EMIT(" return end end");
        generator_emit_trap(generator, ADAPTER_TRAP_EXCEPTION);
    }
}

/* The adapter module cannot import from itself. */
static bool can_import(const struct generator *generator, uint32_t relocation)
{
    return relocation == CANON_NONE || item_of(generator, relocation).member != ADAPTER_MEMBER;
}

bool can_fuse(const struct generator *generator, const struct builtin *lower)
{
    const struct component_function *function = lower->callee;
    if (!function || function->host || lower->reenters)
        return false;
    const struct canon_options *caller = &lower->canon.options, *callee = &function->options;
    const struct component_type *type = function->type;
    /* No task is made, so the callee must never look at one. */
    if (type->is_async || type->traits & HAS_HANDLES ||
        generator->linker->instances.items[callee->instance].needs_tasks)
        return false;
    if (type->weight > MAX_FUSED_WEIGHT || type->depth > MAX_FUSED_DEPTH ||
        generator->fused_weight > MAX_TOTAL_FUSED_WEIGHT || generator->memories.count + 2 > WASM_MAX_MEMORIES)
        return false;
    return ((caller->encoding == ENCODING_UTF8 && callee->encoding == ENCODING_UTF8) || !has_strings(type)) &&
           can_import(generator, function->core) && can_import(generator, callee->post_return) &&
           can_import(generator, callee->realloc) && can_import(generator, caller->realloc);
}
