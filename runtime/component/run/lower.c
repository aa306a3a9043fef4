/* Writing a value into a guest. */
#include "runtime/component/conduit.h"
#include "runtime/component/run/ends.h"
#include "runtime/component/run/transfer.h"

static bool lower(struct transfer *transfer, const struct component_type *type, struct component_value value,
                  struct place place);

/* A flat value has 32 bits or 64. In a variant that makes it wider, the rest stay 0. */
static void write_bits(struct place place, uint32_t size, uint64_t bits)
{
    if (place.flat) {
        *place.flat = size == sizeof bits ? bits : (uint32_t)bits;
        return;
    }
    switch (size) {
    case 1: memcpy(place.memory, &bits, 1); break;
    case 2: memcpy(place.memory, &bits, 2); break;
    case 4: memcpy(place.memory, &bits, 4); break;
    default: memcpy(place.memory, &bits, 8);
    }
}

static void write_range(struct place place, struct range range)
{
    write_bits(place, sizeof(uint32_t), range.address);
    write_bits(place_of_member(place, &(struct type_member){.offset = sizeof(uint32_t)}, 1), sizeof(uint32_t),
               range.length);
}

bool lower_items(struct transfer *transfer, const struct component_type *type, struct component_value list,
                 uint32_t start, uint32_t count, uint8_t *memory)
{
    if (type_is_number(type) && count > 0) {
        size_t size = (size_t)count * type->size;
        transfer_begin_bulk(transfer, size);
        memmove(memory, list.data + (size_t)start * type->size, size);
        transfer_end_bulk(transfer, size);
        return true;
    }
    for (uint32_t i = start; i < start + count; i++, memory += type->size)
        if (!lower(transfer, type, list.items[i], (struct place){.memory = memory}) ||
            !thread_poll_if_asked(transfer->store->thread))
            return false;
    return true;
}

static bool lower_list(struct transfer *transfer, const struct component_type *element, struct component_value list,
                       struct range *range)
{
    uint64_t size = (uint64_t)list.count * element->size;
    if (size > COMPONENT_MAX_LIST_SIZE)
        return store_trap_as_adapter(transfer->store, ADAPTER_TRAP_TOO_LONG);
    *range = (struct range){.length = list.count};
    uint8_t *memory =
        transfer_reallocate(transfer, &range->address, 0, element->alignment, size, ADAPTER_TRAP_LIST_BOUNDS);
    return memory && lower_items(transfer, element, list, 0, list.count, memory);
}

static bool lower_range(struct transfer *transfer, const struct component_type *type, struct component_value value,
                        struct place place)
{
    struct range range;
    if (!(type->element ? lower_list(transfer, type->element, value, &range) : lower_string(transfer, value, &range)))
        return false;
    write_range(place, range);
    return true;
}

static bool lower_fields(struct transfer *transfer, const struct component_type *type, struct component_value value,
                         struct place place)
{
    for (uint32_t i = 0, flat_offset = 0; i < type->count; flat_offset += type->members[i++].type->flat_count)
        if (!lower(transfer, type->members[i].type, value.items[i],
                   place_of_member(place, &type->members[i], flat_offset)))
            return false;
    return true;
}

static bool lower_case(struct transfer *transfer, const struct component_type *type, struct component_value value,
                       struct place place)
{
    assert(value.tag < type->count);
    const struct type_member *member = &type->members[value.tag];
    if (place.flat)
        memset(place.flat, 0, type->flat_count * sizeof *place.flat);
    write_bits(place, type->tag_size, value.tag);
    return !member->type || lower(transfer, member->type, value.items[0], place_of_member(place, member, 1));
}

static bool write_handle(struct place place, uint32_t index)
{
    write_bits(place, sizeof index, index);
    return index != 0;
}

static bool lower_resource(struct transfer *transfer, const struct component_type *type, uint32_t representation,
                           struct place place)
{
    uint32_t instance = transfer->options->instance;
    struct handle handle = {HANDLE_RESOURCE, representation, .resource = type->element->resource};
    if (type->kind == TYPE_BORROW) {
        /* Its implementer could only ask the handle for this. */
        if (handle.resource->instance == instance) {
            write_bits(place, sizeof representation, representation);
            return true;
        }
        handle.borrower = transfer->borrower;
        handle.borrower->borrows++;
    }
    return write_handle(place, handles_add(transfer->store, instance, handle));
}

static bool lower(struct transfer *transfer, const struct component_type *type, struct component_value value,
                  struct place place)
{
    switch (type->kind) {
    case TYPE_STRING:
    case TYPE_LIST:
    case TYPE_MAP: return lower_range(transfer, type, value, place);
    case TYPE_RECORD:
    case TYPE_TUPLE:
    case TYPE_FUNCTION: return lower_fields(transfer, type, value, place);
    case TYPE_VARIANT:
    case TYPE_ENUM:
    case TYPE_OPTION:
    case TYPE_RESULT: return lower_case(transfer, type, value, place);
    case TYPE_OWN:
    case TYPE_BORROW: return lower_resource(transfer, type, value.number, place);
    case TYPE_STREAM:
    case TYPE_FUTURE:
        return write_handle(place, conduit_add_handle(value.conduit, READER, transfer->options->instance));
    default: write_bits(place, type->size, value.number); return true;
    }
}

bool lower_flat(struct transfer *transfer, const struct component_type *type, uint32_t limit,
                struct component_value value, uint64_t *flat, const uint64_t *out)
{
    if (!type)
        return true;
    if (type->flat_count <= limit) {
        return lower(transfer, type, value, (struct place){.flat = flat});
    }
    uint32_t address = 0;
    uint8_t *memory =
        out ? transfer_range(transfer, *out, type->size, type->alignment, ADAPTER_TRAP_VALUE_BOUNDS)
            : transfer_reallocate(transfer, &address, 0, type->alignment, type->size, ADAPTER_TRAP_VALUE_BOUNDS);
    flat[0] = address;
    return memory && lower(transfer, type, value, (struct place){.memory = memory});
}

void value_discard(struct store *store, const struct component_type *type, struct component_value value)
{
    if (!type || !(type->traits & HAS_HANDLES))
        return;
    if (type->kind == TYPE_STREAM || type->kind == TYPE_FUTURE) {
        conduit_close_reader(conduit_take(value));
    } else if (type->kind == TYPE_OWN) {
        if (type->element->resource->instance == CANON_NONE)
            store->component->world->drop(store->instance->host, value.number);
    } else if (type_has_cases(type)) {
        if (type->members[value.tag].type)
            value_discard(store, type->members[value.tag].type, value.items[0]);
    } else {
        for (uint32_t i = 0; i < (type->element ? value.count : type->count); i++)
            value_discard(store, type->element ? type->element : type->members[i].type, value.items[i]);
    }
}
