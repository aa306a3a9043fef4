/* The fixed numbers of the binary format, apart from opcodes and heap types. */
#pragma once

#define WASM_MAGIC "\0asm"
#define WASM_VERSION "\1\0\0\0"

enum wasm_section {
    SECTION_CUSTOM,
    SECTION_TYPE,
    SECTION_IMPORT,
    SECTION_FUNCTION,
    SECTION_TABLE,
    SECTION_MEMORY,
    SECTION_GLOBAL,
    SECTION_EXPORT,
    SECTION_START,
    SECTION_ELEMENT,
    SECTION_CODE,
    SECTION_DATA,
    SECTION_DATA_COUNT,
    SECTION_TAG,
    SECTION_COUNT
};

/* The order in which a module has them. */
#define WASM_SECTION_ORDER                                                                                      \
    SECTION_TYPE, SECTION_IMPORT, SECTION_FUNCTION, SECTION_TABLE, SECTION_MEMORY, SECTION_TAG, SECTION_GLOBAL, \
        SECTION_EXPORT, SECTION_START, SECTION_ELEMENT, SECTION_DATA_COUNT, SECTION_CODE, SECTION_DATA

/* Columns: name, byte, name in text. */
#define PLAIN_TYPES(X)    \
    X(I32, 0x7f, "i32")   \
    X(I64, 0x7e, "i64")   \
    X(F32, 0x7d, "f32")   \
    X(F64, 0x7c, "f64")   \
    X(V128, 0x7b, "v128") \
    X(I8, 0x78, "i8")     \
    X(I16, 0x77, "i16")

enum wasm_type_code {
    CODE_EMPTY_BLOCK = 0x40,
    CODE_TABLE_WITH_INITIALIZER = 0x40,
    CODE_RECURSION_GROUP = 0x4e,
    CODE_FINAL_SUBTYPE = 0x4f,
    CODE_SUBTYPE = 0x50,
    CODE_ARRAY = 0x5e,
    CODE_STRUCT = 0x5f,
    CODE_FUNCTION = 0x60,
    CODE_NULLABLE_REF = 0x63,
    CODE_REF = 0x64,
};

enum { LIMITS_HAVE_MAXIMUM = 1, LIMITS_ARE_SHARED = 2, LIMITS_ARE_64 = 4, LIMITS_HAVE_PAGE_SIZE = 8 };

enum {
    SEGMENT_IS_INACTIVE = 1,
    SEGMENT_HAS_TARGET = 2,  /* If active. */
    SEGMENT_IS_DECLARED = 2, /* If not. */
    SEGMENT_HAS_EXPRESSIONS = 4,
};

enum { ALIGNMENT_HAS_MEMORY = 0x40 };

enum { CAST_FROM_NULLABLE = 1, CAST_TO_NULLABLE = 2 };

enum wasm_name_subsection { NAMES_OF_FUNCTIONS = 1, NAMES_OF_TYPES = 4, NAMES_OF_FIELDS = 10, NAMES_OF_TAGS = 11 };
