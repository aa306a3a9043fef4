#include "runtime/component/link/wit.h"

#include "runtime/component/names.h"

#include <ctype.h>

struct wit_interface {
    const struct host_interface *host; /* NULL until it is parsed. */
    struct symbols positions;
    VECTOR(const struct component_type *) types;
};

struct parser {
    struct wit_world *world;
    struct typing *typing;
    struct wit_interface *interface;
    const char *at;
};

typedef VECTOR(struct type_member) member_list;

static _Noreturn void fail(const struct parser *parser, const char *problem)
{
    arena_fail(parser->typing->arena, FAULT_INTERNAL, "the host's %s has %s before \"%.40s\"",
               parser->interface->host->name, problem, parser->at);
}

static bool is_name_character(char character)
{
    return isalnum((unsigned char)character) || character == '-';
}

static void skip_spaces(struct parser *parser)
{
    parser->at += strspn(parser->at, " \n");
}

static bool accept(struct parser *parser, const char *token)
{
    size_t size = strlen(token);
    skip_spaces(parser);
    if (strncmp(parser->at, token, size) != 0 ||
        (isalpha((unsigned char)*token) && is_name_character(parser->at[size])))
        return false;
    parser->at += size;
    return true;
}

static void expect(struct parser *parser, const char *token)
{
    if (!accept(parser, token))
        fail(parser, arena_format(parser->typing->arena, "no %s", token));
}

static struct bytes take_name(struct parser *parser)
{
    accept(parser, "%");
    const char *start = parser->at;
    while (is_name_character(*parser->at))
        parser->at++;
    if (parser->at == start)
        fail(parser, "no name");
    return (struct bytes){(const uint8_t *)start, (size_t)(parser->at - start)};
}

/* Steps through a list with commas, which `close` ends. */
static bool has_more(struct parser *parser, const char *close)
{
    accept(parser, ",");
    return !accept(parser, close);
}

static const struct component_type *named_type(struct parser *parser, const struct wit_interface *interface,
                                               struct bytes name)
{
    const struct component_type *type = wit_find_type(interface, name);
    if (!type)
        fail(parser, "an unknown type");
    return type;
}

static const struct component_type *compound(struct parser *parser, struct component_type model, member_list members)
{
    model.count = members.count;
    return type_make(parser->typing, model, members.items);
}

static const struct component_type *parse_type(struct parser *parser);

/* What is between angle brackets, if there are any. An underscore gives no type. */
static member_list parse_arguments(struct parser *parser)
{
    member_list arguments = {0};
    if (accept(parser, "<"))
        while (has_more(parser, ">"))
            VECTOR_PUSH(parser->typing->arena, &arguments, {.type = accept(parser, "_") ? NULL : parse_type(parser)});
    return arguments;
}

static const struct component_type *parse_generic(struct parser *parser, enum type_kind kind)
{
    member_list arguments = parse_arguments(parser);
    const struct component_type *first = arguments.count > 0 ? arguments.items[0].type : NULL;
    const struct component_type *second = arguments.count > 1 ? arguments.items[1].type : NULL;
    if (!first && kind != TYPE_RESULT && kind != TYPE_STREAM && kind != TYPE_FUTURE)
        fail(parser, "no type");
    switch (kind) {
    case TYPE_TUPLE: return compound(parser, (struct component_type){.kind = kind}, arguments);
    case TYPE_OPTION: return type_option(parser->typing, first);
    case TYPE_RESULT: return type_result(parser->typing, first, second);
    case TYPE_MAP: return type_map(parser->typing, first, second);
    case TYPE_BORROW: return type_of_element(parser->typing, kind, first->element);
    default: return type_of_element(parser->typing, kind, first);
    }
}

static const struct component_type *parse_type(struct parser *parser)
{
    static const enum type_kind generics[] = {TYPE_TUPLE, TYPE_OPTION, TYPE_RESULT, TYPE_LIST,
                                              TYPE_MAP,   TYPE_BORROW, TYPE_STREAM, TYPE_FUTURE};
    for (int kind = 0; kind < PRIMITIVE_TYPE_COUNT; kind++)
        if (accept(parser, type_kind_name(kind)))
            return parser->typing->primitives[kind];
    for (size_t i = 0; i < COUNT_OF(generics); i++)
        if (accept(parser, type_kind_name(generics[i])))
            return parse_generic(parser, generics[i]);
    const struct component_type *type = named_type(parser, parser->interface, take_name(parser));
    return type->kind == TYPE_RESOURCE ? type_of_element(parser->typing, TYPE_OWN, type) : type;
}

/* Fields, parameters, cases or flags, up to `close`. */
static void parse_members(struct parser *parser, member_list *members, const char *close)
{
    while (has_more(parser, close)) {
        struct type_member member = {.name = take_name(parser)};
        if (accept(parser, ":")) {
            member.type = parse_type(parser);
        } else if (accept(parser, "(")) {
            member.type = parse_type(parser);
            expect(parser, ")");
        }
        VECTOR_PUSH(parser->typing->arena, members, member);
    }
}

static void define(struct parser *parser, struct bytes name, const struct component_type *type)
{
    struct wit_interface *interface = parser->interface;
    if (wit_find_type(interface, name))
        fail(parser, "a name twice");
    symbols_add(&interface->positions, parser->typing->arena, name, interface->types.count);
    VECTOR_PUSH(parser->typing->arena, &interface->types, type);
}

static void parse_use(struct parser *parser)
{
    skip_spaces(parser);
    const char *end = strstr(parser->at, ".{");
    struct bytes path = {(const uint8_t *)parser->at, end ? (size_t)(end - parser->at) : 0};
    const struct wit_interface *other = wit_find_interface(parser->world, path);
    if (!other)
        fail(parser, "an unknown interface");
    parser->at += path.size + strlen(".{");
    while (has_more(parser, "}")) {
        struct bytes name = take_name(parser);
        const struct component_type *type = named_type(parser, other, name);
        define(parser, accept(parser, "as") ? take_name(parser) : name, type);
    }
}

static void parse_definition(struct parser *parser)
{
    static const enum type_kind kinds[] = {TYPE_RECORD, TYPE_VARIANT, TYPE_ENUM, TYPE_FLAGS};
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        if (!accept(parser, type_kind_name(kinds[i])))
            continue;
        struct bytes name = take_name(parser);
        member_list members = {0};
        expect(parser, "{");
        parse_members(parser, &members, "}");
        define(parser, name, compound(parser, (struct component_type){.kind = kinds[i], .name = name}, members));
        return;
    }
    if (accept(parser, "use")) {
        parse_use(parser);
    } else if (accept(parser, "resource")) {
        define(parser, take_name(parser), type_of_resource(parser->typing, resource_make(parser->typing, NULL)));
    } else {
        expect(parser, "type");
        struct bytes name = take_name(parser);
        expect(parser, "=");
        /* Another name for a resource is no handle. */
        const struct component_type *type = parse_type(parser);
        define(parser, name, type->kind == TYPE_OWN ? type->element : type);
    }
    expect(parser, ";");
}

struct wit_interface *wit_find_interface(struct wit_world *world, struct bytes name)
{
    const struct host_world *host = world->host;
    size_t position = 0;
    while (position < host->interface_count &&
           !names_are_compatible(name, bytes_of_string(host->interfaces[position]->name)))
        position++;
    typing_spend(world->typing, position);
    if (position == host->interface_count)
        return NULL;
    if (!world->interfaces)
        world->interfaces = ARENA_ARRAY(world->typing->arena, struct wit_interface, host->interface_count);
    struct wit_interface *interface = &world->interfaces[position];
    if (interface->host)
        return interface;
    interface->host = host->interfaces[position];
    struct parser parser = {world, world->typing, interface, interface->host->types};
    for (skip_spaces(&parser); *parser.at; skip_spaces(&parser))
        parse_definition(&parser);
    return interface;
}

const struct component_type *wit_find_type(const struct wit_interface *interface, struct bytes name)
{
    const struct symbol *symbol = symbols_find(&interface->positions, name);
    return symbol ? interface->types.items[symbol->value] : NULL;
}

const struct interface_function *wit_find_function(const struct wit_interface *interface, struct bytes name)
{
    for (size_t i = 0; i < interface->host->function_count; i++)
        if (bytes_equal(name, bytes_of_string(interface->host->functions[i].name)))
            return &interface->host->functions[i];
    return NULL;
}

const struct component_type *wit_function_type(struct wit_world *world, struct wit_interface *interface,
                                               const struct interface_function *function)
{
    struct parser parser = {world, world->typing, interface, function->signature};
    struct extern_name name;
    if (name_parse(bytes_of_string(function->name), &name))
        fail(&parser, "a function with a bad name");
    member_list parameters = {0};
    if (name.kind == NAME_METHOD) {
        const struct component_type *resource = named_type(&parser, interface, name.resource);
        VECTOR_PUSH(world->typing->arena, &parameters,
                    {bytes_of_string("self"), type_of_element(world->typing, TYPE_BORROW, resource)});
    }
    struct component_type model = {.kind = TYPE_FUNCTION, .is_async = accept(&parser, "async")};
    expect(&parser, "func");
    expect(&parser, "(");
    parse_members(&parser, &parameters, ")");
    if (accept(&parser, "->"))
        model.element = parse_type(&parser);
    if (*parser.at)
        fail(&parser, "text after a signature");
    return compound(&parser, model, parameters);
}

static void parse_all(void *context)
{
    struct wit_world *world = context;
    world->typing = typing_open(world->typing->arena, NULL);
    for (size_t i = 0; i < world->host->interface_count; i++) {
        const struct host_interface *host = world->host->interfaces[i];
        struct wit_interface *interface = wit_find_interface(world, bytes_of_string(host->name));
        if (interface->host != host)
            arena_fail(world->typing->arena, FAULT_INTERNAL, "%s hides %s", interface->host->name, host->name);
        for (size_t j = 0; j < host->function_count; j++)
            wit_function_type(world, interface, &host->functions[j]);
    }
}

bool host_world_check(const struct host_world *world, struct fault *fault)
{
    struct arena arena = arena_open(NULL);
    struct wit_world parsed = {&(struct typing){.arena = &arena}, world};
    bool is_right = arena_run(&arena, parse_all, &parsed, fault);
    arena_close(&arena);
    return is_right;
}
