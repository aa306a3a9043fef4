/* A loaded module as the compilers see it: where everything is. None of it changes after loading.
 *
 * A module is sealed: it may be a group of several, but as a whole it imports only host functions, so its references
 * never meet another module's code. That lets its casts be range checks, its constant objects be shared by all
 * instances, and its constant fields be folded into shapes. */
#pragma once

#include "base/arena.h"
#include "base/vector.h"
#include "runtime/exec/function.h"
#include "runtime/heap/heap.h"
#include "runtime/wasm/module.h"

enum { EXCEPTION_TAG_OFFSET = 4 };

struct field_layout {
    /* From the start of the object. For a folded field, from the start of its shape: load the header first. */
    uint32_t offset;
    bool folded;
};

/* Equivalent types have equal layouts. */
struct type_layout {
    /* The header of its arrays and functions, and of its structs if it has no folded field. */
    uint32_t shape;
    /* An object has this type or a subtype when `header - shape < cast_span`, unsigned, and has this very type when
     * `header - shape < exact_span`. If a span is SHAPE_SIZE, that is `header == shape`. */
    uint32_t cast_span, exact_span;
    uint32_t size; /* As in the shape. */
    uint8_t element_shift;
    uint8_t folded_count;
    /* Of a struct. A subtype keeps its supertype's fields where they are. Fields of 8 bytes or more are 8-aligned. */
    const struct field_layout *fields;
};

struct global_layout {
    bool is_constant; /* Known now, and the same in all instances. Any other is at INSTANCE + offset. */
    uint32_t offset;
    uint64_t constant[2]; /* The value's bits, zero-extended. A reference is null, an i31 or in static space. */
};

struct memory_layout {
    uint32_t offset; /* Of its struct memory, from INSTANCE. */
    /* If not 0, the memory's base is INSTANCE + base_offset. So it is for memory 0. */
    uint32_t base_offset;
};

struct table_layout {
    uint32_t offset; /* Of its struct table, from INSTANCE. */
    /* If not null, the table never changes, and this array in static space is its elements in all instances. */
    gc_ref constant;
};

/* An exception is a struct with this shape, the tag's id at EXCEPTION_TAG_OFFSET and the payload as fields. */
struct tag_layout {
    uint32_t id;
    uint32_t shape;
    uint32_t size;
    const struct field_layout *fields;
};

/* The part of memory 0 that is worth mapping from an image. See runtime/loader/data_image.h. */
struct data_image {
    size_t from, size;                    /* The size is 0 if there is none. */
    _Atomic(struct memory_image *) image; /* NULL until it is made. It changes under the VM's lock. */
    _Atomic uint32_t instances_without;
    _Atomic bool is_adopted; /* The image lies in a file, and takes no memory of its own. */
};

/* How to make an instance: an image to copy, and what is left to compute after that. Offsets count from its start. */
struct instance_layout {
    uint32_t size;
    struct instance *image;

    uint32_t roots_offset, root_count; /* Element segments, then the globals that are references. */
    uint32_t dropped_offset;           /* A bool for each data segment. */

    VECTOR(uint32_t) computed_globals;
    /* If not NULL, where each active data segment goes. All fit, and the image has them dropped already. */
    uint64_t *data_positions;
    struct data_image data_image;

    /* Only for a durable module: its struct change_log, and how far beyond each part lies that part's saved copy. */
    uint32_t changes_offset, saved_copy_offset;

    uint32_t max_operands; /* Of any constant expression. */
};

struct module {
    struct vm *vm;
    const struct wasm_module *wasm;
    const struct component *component; /* That the group was made from, or NULL. */
    /* A component's member 0 is generated, and may change between releases. These stand for its function indices. */
    const uint32_t *canon_functions;
    uint32_t canon_count;
    bool is_durable;            /* Its instances can be saved: see snapshot.h. */
    struct stable_names *names; /* If it is. */

    struct function *functions; /* In static space, imports first. */
    struct type_layout *types;
    struct global_layout *globals;
    struct memory_layout *memories;
    struct table_layout *tables;
    struct tag_layout *tags;
    /* The shapes of its types lie in [first_shape, first_shape + shape_span): structs, arrays, functions. */
    uint32_t first_shape, struct_span, array_span, shape_span;

    /* Freed with the module. */
    struct static_arena statics;
    struct module_code *code; /* The compilers' own. */

    /* The runtime's own. */
    _Atomic uint32_t references;
    struct arena arena;
    struct backing *backing; /* Of its bytes, unless the arena has a copy. */
    size_t backed_size;
    uint32_t *site_offsets, *site_shapes; /* For each of wasm->allocations. */
    const struct shape *bytes_shape;      /* Of its first type of byte array, or else the VM's. */
    uint32_t exported_memory;             /* See vm_exported_memory. */
    struct instance_layout *instance_layout;
    const struct host_resolver *host_resolver;
    struct retirement retirement;
    struct module *next, *previous;
};

/* The place in wasm->allocations of the one at `offset`, or WASM_NO_INDEX. */
uint32_t module_find_allocation(const struct module *module, uint32_t offset);
/* The header for the struct that the struct.new or struct.new_default at `offset` in the module's bytes makes. The
 * operands for its folded fields are not stored: they equal what the shape holds. */
uint32_t module_shape_at(const struct module *module, uint32_t type_index, uint32_t offset);

/* Whether `ref` is a value of the module's reference type `type`. */
bool module_ref_has_type(const struct module *module, gc_ref ref, wasm_type type);
/* Whether objects of `shape` have the module's defined type `type_index`, or a subtype of it. */
bool module_shape_has_type(const struct module *module, const struct shape *shape, uint32_t type_index);

static inline gc_ref module_function_reference(const struct module *module, uint32_t index)
{
    return ref_from_pointer(&module->functions[index]);
}

/* The bytes that a field, element or global of the type takes. */
static inline uint32_t storage_size(wasm_type type)
{
    switch (type) {
    case WASM_I8: return 1;
    case WASM_I16: return 2;
    case WASM_I64:
    case WASM_F64: return 8;
    case WASM_V128: return 16;
    default: return 4;
    }
}

/* A reference in static space (below HEAP_START, and not null or i31) is to an object that never changes. */
static inline bool ref_is_static(gc_ref ref)
{
    return ref_is_object(ref) && !ref_is_in_heap(ref);
}

static inline void *field_at(gc_ref object, struct field_layout field)
{
    return field.folded ? (uint8_t *)object_shape(object) + field.offset : object_at(object, field.offset);
}
