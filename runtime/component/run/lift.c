/* Reading a value out of a guest, which checks it. */
#include "runtime/component/run/ends.h"
#include "runtime/component/run/transfer.h"

static bool lift(struct transfer *transfer, const struct component_type *type, struct place place,
                 struct component_value *value);

/* A flat value may be wider than its type, with anything above. */
static uint64_t read_bits(struct place place, uint32_t size)
{
    const void *from = place.flat ? (const void *)place.flat : place.memory;
    uint64_t bits = 0;
    switch (size) {
    case 1: memcpy(&bits, from, 1); break;
    case 2: memcpy(&bits, from, 2); break;
    case 4: memcpy(&bits, from, 4); break;
    default: memcpy(&bits, from, 8);
    }
    return bits;
}

/* A bool or a discriminant, of which all 32 bits count if it is flat. */
static uint32_t read_tag(struct place place, uint32_t size)
{
    return read_bits(place, place.flat ? sizeof(uint32_t) : size);
}

static struct range read_range(struct place place)
{
    struct place length = place_of_member(place, &(struct type_member){.offset = sizeof(uint32_t)}, 1);
    return (struct range){read_bits(place, sizeof(uint32_t)), read_bits(length, sizeof(uint32_t))};
}

static struct component_value *new_items(struct transfer *transfer, uint32_t count, struct component_value *value)
{
    uint64_t size = (uint64_t)count * sizeof *value;
    struct component_value *items =
        transfer_count(transfer, size) ? store_alloc_in(transfer->store, transfer->arena, size) : NULL;
    value->items = items;
    return items;
}

bool lift_at(struct transfer *transfer, const struct component_type *type, uint8_t *memory,
             struct component_value *value)
{
    return lift(transfer, type, (struct place){.memory = memory}, value);
}

bool lift_items(struct transfer *transfer, const struct component_type *type, uint8_t *memory, uint32_t count,
                struct component_value *list)
{
    *list = (struct component_value){.data = memory, .count = count};
    if (type_is_number(type))
        return transfer_count(transfer, (uint64_t)count * type->size);
    struct component_value *items = new_items(transfer, count, list);
    for (uint32_t i = 0; items && i < count; i++, memory += type->size)
        if (!lift_at(transfer, type, memory, &items[i]) || !thread_poll_if_asked(transfer->store->thread))
            return false;
    return items;
}

static bool lift_list(struct transfer *transfer, const struct component_type *element, struct range range,
                      struct component_value *value)
{
    uint64_t size = (uint64_t)range.length * element->size;
    uint8_t *memory = transfer_range(transfer, range.address, size, element->alignment, ADAPTER_TRAP_LIST_BOUNDS);
    if (memory && size > COMPONENT_MAX_LIST_SIZE)
        return store_trap_as_adapter(transfer->store, ADAPTER_TRAP_TOO_LONG);
    return memory && lift_items(transfer, element, memory, range.length, value);
}

static bool lift_fields(struct transfer *transfer, const struct component_type *type, struct place place,
                        struct component_value *value)
{
    value->count = type->count;
    struct component_value *items = new_items(transfer, type->count, value);
    for (uint32_t i = 0, flat_offset = 0; items && i < type->count; flat_offset += type->members[i++].type->flat_count)
        if (!lift(transfer, type->members[i].type, place_of_member(place, &type->members[i], flat_offset), &items[i]))
            return false;
    return items;
}

static bool lift_case(struct transfer *transfer, const struct component_type *type, struct place place,
                      struct component_value *value)
{
    value->tag = read_tag(place, type->tag_size);
    if (value->tag >= type->count)
        return store_trap_as_adapter(transfer->store, ADAPTER_TRAP_BAD_DISCRIMINANT);
    const struct type_member *member = &type->members[value->tag];
    if (!member->type)
        return true;
    struct component_value *payload = new_items(transfer, 1, value);
    return payload && lift(transfer, member->type, place_of_member(place, member, 1), payload);
}

static bool lift_own(struct transfer *transfer, const struct component_type *type, uint32_t index,
                     struct component_value *value)
{
    struct handle handle;
    if (!handles_take_resource(transfer->store, transfer->options->instance, index, type->element->resource, &handle))
        return false;
    value->number = handle.representation;
    return !handle.borrower ||
           store_trap(transfer->store, "handle index %u is borrowed, and cannot be given away", index);
}

static bool lift_borrow(struct transfer *transfer, const struct component_type *type, uint32_t index,
                        struct component_value *value)
{
    struct handle *handle =
        handles_get_resource(transfer->store, transfer->options->instance, index, type->element->resource);
    if (!handle)
        return false;
    value->number = handle->representation;
    handle->lends++;
    return subtask_add_lender(transfer->store, transfer->lender, index);
}

static bool lift(struct transfer *transfer, const struct component_type *type, struct place place,
                 struct component_value *value)
{
    switch (type->kind) {
    case TYPE_BOOL: value->number = read_tag(place, type->size) != 0; return true;
    case TYPE_S8: value->signed_number = (int64_t)(read_bits(place, 1) ^ 0x80) - 0x80; return true;
    case TYPE_S16: value->signed_number = (int16_t)read_bits(place, 2); return true;
    case TYPE_S32: value->signed_number = (int32_t)read_bits(place, 4); return true;
    case TYPE_CHAR:
        value->number = read_bits(place, type->size);
        return value->number < 0xd800 || (value->number > 0xdfff && value->number < 0x110000) ||
               store_trap_as_adapter(transfer->store, ADAPTER_TRAP_BAD_CHAR);
    case TYPE_FLAGS: value->number = read_bits(place, type->size) & UINT32_MAX >> (32 - type->count); return true;
    case TYPE_STRING: return lift_string(transfer, read_range(place), value);
    case TYPE_LIST:
    case TYPE_MAP: return lift_list(transfer, type->element, read_range(place), value);
    case TYPE_RECORD:
    case TYPE_TUPLE:
    case TYPE_FUNCTION: return lift_fields(transfer, type, place, value);
    case TYPE_VARIANT:
    case TYPE_ENUM:
    case TYPE_OPTION:
    case TYPE_RESULT: return lift_case(transfer, type, place, value);
    case TYPE_OWN: return lift_own(transfer, type, read_bits(place, type->size), value);
    case TYPE_BORROW: return lift_borrow(transfer, type, read_bits(place, type->size), value);
    case TYPE_STREAM:
    case TYPE_FUTURE:
        value->conduit = conduit_lift(transfer->store, transfer->options->instance, read_bits(place, type->size), type);
        return value->conduit;
    default: value->number = read_bits(place, type->size); return true;
    }
}

bool lift_flat(struct transfer *transfer, const struct component_type *type, uint32_t limit, uint64_t *flat,
               struct component_value *value)
{
    *value = NO_VALUE;
    if (!type || type->flat_count <= limit)
        return !type || lift(transfer, type, (struct place){.flat = flat}, value);
    uint8_t *memory = transfer_range(transfer, flat[0], type->size, type->alignment, ADAPTER_TRAP_VALUE_BOUNDS);
    return memory && lift_at(transfer, type, memory, value);
}
