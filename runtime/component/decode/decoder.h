/* What the files of the decoder share. It reads and validates in one pass. */
#pragma once

#include "runtime/component/decode/definition.h"

/* The imports, or the exports, of a scope or an inline instance. */
struct externs {
    VECTOR(struct type_member) members;
    struct declarations *declarations;
    struct symbols distinct_names; /* In lower case. */
    struct id_map resource_names;  /* By the id of the type that was introduced. */
    struct id_map visible_types;
};

enum scope_kind { SCOPE_COMPONENT, SCOPE_COMPONENT_TYPE, SCOPE_INSTANCE_TYPE, SCOPE_MODULE_TYPE };

/* The space of core types, in the form that the core decoder reads against. A module type has a gap here. */
struct core_type_space {
    struct wasm_module module;
    uint32_t capacity;
    VECTOR(uint32_t) ids;
    struct id_map first_indices;
};

struct scope {
    enum scope_kind kind;
    struct scope *outer;
    uint32_t depth;
    VECTOR(const struct component_type *) spaces[SORT_COUNT];
    struct core_type_space core_types;
    struct externs imports, exports;
    struct component_body body;
};

struct decoder {
    struct typing *typing;
    struct arena *arena;
    struct decode_options options;
    struct wasm_reader reader;
    struct scope *scope;
    struct fault why; /* Of a mismatch. It is too large for the frames of a recursion. */
};

#define DECODER_INVALID(decoder, ...) reader_fail(&(decoder)->reader, FAULT_INVALID, __VA_ARGS__)

/* decoder.c: the small pieces of the format, and scopes. */

/* About the byte last read. */
_Noreturn void decoder_reject_byte(const struct decoder *decoder, const char *meaning);
_Noreturn void decoder_refuse(const struct decoder *decoder, const char *feature);
void decoder_expect_byte(struct decoder *decoder, uint8_t byte, const char *meaning);
bool decoder_flag(struct decoder *decoder, const char *meaning);
struct bytes decoder_name(struct decoder *decoder);
enum sort decoder_core_sort(struct decoder *decoder);
enum sort decoder_sort(struct decoder *decoder);
struct reference decoder_reference(struct decoder *decoder, enum sort sort);
const struct component_type *decoder_type_index(struct decoder *decoder, enum type_kind kind);
/* Fails if `names` has this one, in any case, and otherwise adds it. */
void decoder_claim_name(struct decoder *decoder, struct symbols *names, struct bytes name, const char *role);

void scope_open(struct decoder *decoder, enum scope_kind kind);
/* Returns the type that the scope's imports and exports make up. */
const struct component_type *scope_close(struct decoder *decoder);
/* Reads how many levels to go out. */
struct scope *scope_outer(struct decoder *decoder, uint32_t *levels);
void scope_add(struct decoder *decoder, enum sort sort, const struct component_type *type);
/* Adds its item, and notes it if instantiation has to carry it out. */
void scope_define(struct decoder *decoder, struct definition definition);

struct externs externs_open(struct decoder *decoder);
/* Fails if it has that very name. */
void externs_add(struct decoder *decoder, struct externs *externs, struct type_member member, const char *role);
const struct component_type *externs_type(struct decoder *decoder, const struct externs *externs, enum type_kind kind,
                                          const struct component_type *element);

/* Each of these reads one definition. */

/* decode_core.c */
void decode_core_module(struct decoder *decoder);
void decode_core_instance(struct decoder *decoder);
void decode_core_type(struct decoder *decoder);
void decode_core_type_alias(struct decoder *decoder);

/* decode_types.c */
void decode_type(struct decoder *decoder);
/* NULL for none. */
const struct component_type *decode_result_list(struct decoder *decoder);

/* decode_externs.c */
void decode_import(struct decoder *decoder);
void decode_export(struct decoder *decoder);
void decode_export_declaration(struct decoder *decoder);
void decode_instance(struct decoder *decoder);
void decode_alias(struct decoder *decoder);

/* decode_canon.c */
void decode_canon(struct decoder *decoder);
/* Reads the index of a core function, which must have this flat signature. */
uint32_t decode_core_function(struct decoder *decoder, const char *signature, const char *role);
