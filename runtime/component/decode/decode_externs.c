/* How items cross the boundaries of components: imports, exports, instances and aliases. */
#include "runtime/component/decode/substitution.h"
#include "runtime/component/decode/subtyping.h"
#include "runtime/component/decode/visibility.h"

struct attributed_name {
    struct bytes text;
    struct bytes implements; /* With no data if it is absent. */
};

enum attribute { ATTRIBUTE_IMPLEMENTS, ATTRIBUTE_VERSION_SUFFIX, ATTRIBUTE_EXTERNAL_ID };

static void read_attributes(struct decoder *decoder, struct attributed_name *name)
{
    unsigned seen = 0;
    for (uint32_t count = reader_count(&decoder->reader); count > 0; count--) {
        uint8_t attribute = reader_byte(&decoder->reader);
        if (attribute > ATTRIBUTE_EXTERNAL_ID)
            decoder_reject_byte(decoder, "attribute");
        if (attribute == ATTRIBUTE_VERSION_SUFFIX)
            decoder_refuse(decoder, "canonical interface names");
        if (seen & 1U << attribute)
            DECODER_INVALID(decoder, "a name has the same attribute twice");
        seen |= 1U << attribute;
        struct bytes value = decoder_name(decoder);
        if (attribute == ATTRIBUTE_IMPLEMENTS)
            name->implements = value;
    }
}

static struct extern_name parse_name(struct decoder *decoder, struct bytes text)
{
    struct extern_name name;
    const char *defect = name_parse(text, &name);
    if (defect)
        DECODER_INVALID(decoder, "the name \"%s\" %s", wasm_printable(text).text, defect);
    return name;
}

static struct attributed_name read_attributed_name(struct decoder *decoder)
{
    enum { WITH_ATTRIBUTES = 2 };
    uint8_t form = reader_byte(&decoder->reader);
    if (form > WITH_ATTRIBUTES)
        decoder_reject_byte(decoder, "name");
    struct attributed_name name = {.text = decoder_name(decoder)};
    if (form == WITH_ATTRIBUTES)
        read_attributes(decoder, &name);
    return name;
}

static void add_named(struct decoder *decoder, struct externs *externs, struct attributed_name name,
                      struct type_member item)
{
    const char *role = externs == &decoder->scope->imports ? "import" : "export";
    struct extern_name parsed = parse_name(decoder, name.text);
    if (name.implements.data && (item.sort != SORT_INSTANCE || parsed.kind != NAME_LABEL))
        DECODER_INVALID(decoder, "only an instance with a plain name can implement an interface");
    if (name.implements.data && parse_name(decoder, name.implements).kind != NAME_INTERFACE)
        DECODER_INVALID(decoder, "\"%s\" is no interface to implement", wasm_printable(name.implements).text);
    check_annotated_name(decoder, externs, parsed, item);
    decoder_claim_name(decoder, &externs->distinct_names, parsed.distinct, role);
    externs_add(decoder, externs, item, role);
}

/* Adds an import or export to the scope's type. Returns the type of the new item. */
static const struct component_type *declare(struct decoder *decoder, struct externs *externs,
                                            struct attributed_name name, struct type_member item)
{
    item.name = name.text;
    if (item.sort == SORT_TYPE)
        item.type = type_alias(decoder->typing, item.type, name.text);
    add_named(decoder, externs, name, item);
    check_visibility(decoder, externs, item);
    return item.type;
}

/* The resources that it introduces are fresh, and belong to `binder`. */
static struct type_member read_extern_type(struct decoder *decoder, const struct declarations *binder)
{
    struct typing *typing = decoder->typing;
    struct type_member item = {.sort = decoder_sort(decoder)};
    switch (item.sort) {
    case SORT_CORE_MODULE: item.type = decoder_type_index(decoder, TYPE_CORE_MODULE); break;
    case SORT_FUNCTION: item.type = decoder_type_index(decoder, TYPE_FUNCTION); break;
    case SORT_COMPONENT: item.type = decoder_type_index(decoder, TYPE_COMPONENT); break;
    case SORT_INSTANCE:
        item.type = type_with_fresh_resources(typing, decoder_type_index(decoder, TYPE_INSTANCE), binder);
        break;
    case SORT_TYPE:
        item.type = decoder_flag(decoder, "type bound") ? type_of_resource(typing, resource_make(typing, binder))
                                                        : decoder_reference(decoder, SORT_TYPE).type;
        break;
    default: decoder_reject_byte(decoder, "sort of an import or export");
    }
    return item;
}

static struct reference read_extern_reference(struct decoder *decoder)
{
    enum sort sort = decoder_sort(decoder);
    if (sort < SORT_FUNCTION && sort != SORT_CORE_MODULE)
        decoder_reject_byte(decoder, "sort of an export or argument");
    return decoder_reference(decoder, sort);
}

void decode_import(struct decoder *decoder)
{
    struct externs *imports = &decoder->scope->imports;
    struct attributed_name name = read_attributed_name(decoder);
    struct type_member item = read_extern_type(decoder, imports->declarations);
    /* Or else a component could pass off handles of its own making as the provider's. */
    if (type_has_resources_of(decoder->typing, item.type, decoder->scope->exports.declarations))
        DECODER_INVALID(decoder, "the import \"%s\" refers to a resource that is made within the component",
                        wasm_printable(name.text).text);
    scope_define(decoder,
                 (struct definition){DEFINE_IMPORT, item.sort, declare(decoder, imports, name, item), .name = name.text,
                                     .interface = name.implements.data ? name.implements : name.text});
}

void decode_export_declaration(struct decoder *decoder)
{
    struct externs *exports = &decoder->scope->exports;
    struct attributed_name name = read_attributed_name(decoder);
    struct type_member item = read_extern_type(decoder, exports->declarations);
    scope_add(decoder, item.sort, declare(decoder, exports, name, item));
}

/* An instance type with one export. */
static const struct component_type *wrap(struct decoder *decoder, const struct externs *names, struct type_member item)
{
    struct externs externs = {.declarations = names->declarations};
    item.name = names->members.items[0].name;
    VECTOR_PUSH(decoder->arena, &externs.members, item);
    return externs_type(decoder, &externs, TYPE_INSTANCE, NULL);
}

/* An ascribed type may forget exports, and hide which resource is which. The item is checked as the only export of an
 * instance, whose type binds the hidden resources. */
static struct type_member read_ascription(struct decoder *decoder, struct type_member item)
{
    struct externs actual = externs_open(decoder);
    externs_add(decoder, &actual, item, "export");
    const struct component_type *ascribed = wrap(decoder, &actual, read_extern_type(decoder, actual.declarations));
    const struct component_type *given = wrap(decoder, &actual, item);
    struct substitution hidden = {.typing = decoder->typing};
    substitution_infer(&hidden, actual.declarations, ascribed, given);
    if (!members_match(decoder->typing, given, substitute(&hidden, ascribed), "export", &decoder->why))
        DECODER_INVALID(decoder, "an export does not have its ascribed type: %s", decoder->why.message);
    return type_with_fresh_resources(decoder->typing, ascribed, decoder->scope->exports.declarations)->members[0];
}

void decode_export(struct decoder *decoder)
{
    struct attributed_name name = read_attributed_name(decoder);
    struct reference *exported = ARENA_NEW(decoder->arena, struct reference);
    *exported = read_extern_reference(decoder);
    struct type_member item = {.name = name.text, .type = exported->type, .sort = exported->sort};
    if (decoder_flag(decoder, "optional type of an export"))
        item = read_ascription(decoder, item);
    scope_define(decoder,
                 (struct definition){DEFINE_EXPORT, item.sort, declare(decoder, &decoder->scope->exports, name, item),
                                     .name = name.text, .references = exported, .reference_count = 1});
}

/* The component's imports stand for the arguments, and the resources that it defines are new in each instance. */
static const struct component_type *instantiated_type(struct decoder *decoder, const struct component_type *component,
                                                      const struct component_type *arguments)
{
    struct substitution imports = {.typing = decoder->typing};
    substitution_infer(&imports, component->declarations, component, arguments);
    if (!members_match(decoder->typing, arguments, substitute(&imports, component), "argument", &decoder->why))
        DECODER_INVALID(decoder, "cannot instantiate a component: %s", decoder->why.message);
    struct substitution exports = {.typing = decoder->typing,
                                   .generalized = component->element->declarations,
                                   .binder = decoder->scope->exports.declarations,
                                   .replaces_names = true};
    substitution_infer(&exports, component->declarations, component, arguments);
    return substitute(&exports, component->element);
}

void decode_instance(struct decoder *decoder)
{
    bool is_bundle = decoder_flag(decoder, "instance");
    struct reference component = is_bundle ? (struct reference){0} : decoder_reference(decoder, SORT_COMPONENT);
    uint32_t count = reader_limited_count(&decoder->reader, 0, COMPONENT_MAX_DEFINITIONS, "arguments or exports");
    struct reference *references = ARENA_ARRAY(decoder->arena, struct reference, count);
    struct externs externs = externs_open(decoder);
    for (uint32_t i = 0; i < count; i++) {
        struct attributed_name name =
            is_bundle ? read_attributed_name(decoder) : (struct attributed_name){.text = decoder_name(decoder)};
        references[i] = read_extern_reference(decoder);
        references[i].name = name.text;
        struct type_member item = {.name = name.text, .type = references[i].type, .sort = references[i].sort};
        if (is_bundle)
            add_named(decoder, &externs, name, item);
        else
            externs_add(decoder, &externs, item, "argument");
    }
    const struct component_type *type = externs_type(decoder, &externs, TYPE_INSTANCE, NULL);
    scope_define(decoder, (struct definition){is_bundle ? DEFINE_BUNDLE : DEFINE_INSTANTIATE, SORT_INSTANCE,
                                              is_bundle ? type : instantiated_type(decoder, component.type, type),
                                              component.index, .references = references, .reference_count = count});
}

static void decode_export_alias(struct decoder *decoder, enum sort sort, enum sort instance_sort)
{
    if ((instance_sort == SORT_CORE_INSTANCE) != (sort <= SORT_CORE_TAG))
        reader_fail(&decoder->reader, FAULT_MALFORMED, "malformed alias: no %s exports a %s", sort_name(instance_sort),
                    sort_name(sort));
    if (decoder->scope->kind != SCOPE_COMPONENT && sort != SORT_TYPE && sort != SORT_INSTANCE)
        DECODER_INVALID(decoder, "within a type, an alias of an export must be a type or an instance");
    struct reference instance = decoder_reference(decoder, instance_sort);
    struct bytes name = decoder_name(decoder);
    const struct type_member *export = type_find_member(instance.type, name);
    if (!export || export->sort != sort)
        DECODER_INVALID(decoder, "%s %u exports no %s \"%s\"", sort_name(instance_sort), instance.index,
                        sort_name(sort), wasm_printable(name).text);
    scope_define(decoder, (struct definition){DEFINE_EXPORT_ALIAS, sort, export->type, instance.index, .name = name});
}

static void decode_outer_alias(struct decoder *decoder, enum sort sort)
{
    if (sort == SORT_CORE_TYPE) {
        decode_core_type_alias(decoder);
        return;
    }
    if (sort != SORT_TYPE && sort != SORT_CORE_MODULE && sort != SORT_COMPONENT)
        reader_fail(&decoder->reader, FAULT_MALFORMED, "malformed outer alias of a %s", sort_name(sort));
    if (decoder->scope->kind != SCOPE_COMPONENT && sort != SORT_TYPE)
        DECODER_INVALID(decoder, "within a type, an outer alias must be a type");
    uint32_t levels;
    const struct scope *target = scope_outer(decoder, &levels);
    uint32_t index = reader_index(&decoder->reader, target->spaces[sort].count, sort_name(sort));
    const struct component_type *type = target->spaces[sort].items[index];
    bool leaves_component = false;
    for (const struct scope *scope = decoder->scope; scope != target; scope = scope->outer)
        leaves_component |= scope->kind == SCOPE_COMPONENT;
    if (sort == SORT_TYPE && leaves_component && type_has_free_resources(decoder->typing, type))
        DECODER_INVALID(decoder, "an outer alias cannot bring a type that refers to resources into a component");
    scope_define(decoder, (struct definition){DEFINE_OUTER_ALIAS, sort, type, index, .levels = levels});
}

void decode_alias(struct decoder *decoder)
{
    enum sort sort = decoder_sort(decoder);
    switch (reader_byte(&decoder->reader)) {
    case 0: decode_export_alias(decoder, sort, SORT_INSTANCE); break;
    case 1: decode_export_alias(decoder, sort, SORT_CORE_INSTANCE); break;
    case 2: decode_outer_alias(decoder, sort); break;
    default: decoder_reject_byte(decoder, "alias");
    }
}
