/* The interface for native plug-ins: shared objects whose functions guests may import. See docs/plugins.md.
 *
 * A function follows the platform's C calling convention:
 *
 *     RESULT function(tenure_call *call, PARAMETER..., [tenure_value *results])
 *
 * Its signature, such as "iIr:F", has a letter for each parameter, a colon, and a letter for each result:
 *
 *     i int32_t    I int64_t    f float    F double    v const uint8_t * (to 16 bytes)    r tenure_ref
 *
 * One result is returned as in C. If there are several, or a `v`, the function returns nothing and fills `results`.
 *
 * A function below that fails returns false, NULL, 0 or TENURE_NO_TYPE, and leaves a trap or an exception pending. It
 * is raised in the guest when the plug-in's function returns, whatever that returns. While one is pending, all else
 * fails too, except for what frees, unpins or catches. So a run of calls needs one check, at its end. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

#define TENURE_ABI_VERSION 1

/* The running call. It belongs to the thread that was given it, until the plug-in's function returns. */
typedef struct tenure_call tenure_call;

/* A handle, which follows its object when the collector moves it. NULL is the null reference. A local handle lasts
 * until the plug-in's function returns or its scope closes; a global one until it is freed. */
typedef struct tenure_handle *tenure_ref;
typedef struct tenure_weak_handle *tenure_weak;

/* Fields and elements of type i8 and i16 are read, zero-extended, and written as `i32`. */
typedef union {
    int32_t i32;
    int64_t i64;
    float f32;
    double f64;
    uint8_t v128[16];
    tenure_ref ref;
} tenure_value;

/* ---- Describing a plug-in */

enum {
    /* The function is short, never blocks, and calls only tenure_memory and tenure_trap. It costs far less. */
    TENURE_LEAF = 1,
    /* At most one thread at a time runs in the plug-in's synchronized functions. They may call each other. */
    TENURE_SYNCHRONIZED = 2,
};

struct tenure_function {
    const char *module, *name; /* As the guest imports it. */
    const char *signature;
    void (*address)(void);
    uint32_t flags;
};

#define TENURE_FUNCTION(module, name, signature, function, flags)  \
    {                                                              \
        module, name, signature, (void (*)(void))(function), flags \
    }

struct tenure_plugin {
    uint32_t abi_version;
    const struct tenure_function *functions;
    size_t function_count;
    /* May be NULL. Runs once in each worker, while files can still be opened. Returns NULL, or what went wrong. */
    const char *(*initialize)(void);
};

extern __attribute__((visibility("default"))) const struct tenure_plugin tenure_plugin;

/* Every plug-in has one of these, for an array of struct tenure_function. */
#define TENURE_PLUGIN(functions, initialize)                                   \
    const struct tenure_plugin tenure_plugin = {TENURE_ABI_VERSION, functions, \
                                                sizeof(functions) / sizeof *(functions), initialize}

/* ---- The call */

/* `size` bytes of the caller's memory 0, or NULL, with nothing raised, if they are not all there. They never move.
 * In a durable instance a system call may write to them until the guest's call ends, and saving has to compare them. */
void *tenure_memory(tenure_call *call, uint64_t address, uint64_t size);

/* Whether the call has been told to stop. Long work asks now and then, and returns if so. */
bool tenure_should_stop(tenure_call *call);

/* Whether a trap or an exception is pending. */
bool tenure_failed(tenure_call *call);
/* Guests cannot catch a trap. */
void tenure_trap(tenure_call *call, const char *format, ...) __attribute__((format(printf, 2, 3)));
/* Throws a new exception with a tag that the caller exports. */
void tenure_throw(tenure_call *call, const char *tag, const tenure_value *payload, size_t count);
void tenure_rethrow(tenure_call *call, tenure_ref exception);
/* Takes the pending exception, which is then pending no more. NULL if there is none; a trap stays. */
tenure_ref tenure_catch(tenure_call *call);

/* These call the guest: a function that the caller exports, or a funcref of the caller's. The counts must be those of
 * its type. What it throws, or a trap, is pending afterwards. */
bool tenure_invoke(tenure_call *call, const char *name, const tenure_value *arguments, size_t argument_count,
                   tenure_value *results, size_t result_count);
bool tenure_invoke_ref(tenure_call *call, tenure_ref function, const tenure_value *arguments, size_t argument_count,
                       tenure_value *results, size_t result_count);

/* ---- Handles */

typedef struct {
    void *block;
    uint32_t count;
} tenure_scope;

/* For loops that make many handles. Closing frees the local handles made since opening, and returns a new one for
 * `kept`, which may be NULL. */
tenure_scope tenure_scope_open(tenure_call *call);
tenure_ref tenure_scope_close(tenure_call *call, tenure_scope scope, tenure_ref kept);

/* A global handle keeps its object alive, and serves in any call of the tenant. */
tenure_ref tenure_global_new(tenure_call *call, tenure_ref ref);
void tenure_global_free(tenure_call *call, tenure_ref global);

/* A weak handle does not keep its object alive. tenure_weak_get gives a local handle, or NULL once it has gone. */
tenure_weak tenure_weak_new(tenure_call *call, tenure_ref ref);
tenure_ref tenure_weak_get(tenure_call *call, tenure_weak weak);
void tenure_weak_free(tenure_call *call, tenure_weak weak);

enum tenure_kind {
    TENURE_NULL,
    TENURE_I31,
    TENURE_STRUCT,
    TENURE_ARRAY,
    TENURE_FUNCREF,
    TENURE_EXCEPTION,
    TENURE_OPAQUE,
};

enum tenure_kind tenure_kind_of(tenure_call *call, tenure_ref ref);
/* Two handles to one object need not be equal as pointers. */
bool tenure_same(tenure_call *call, tenure_ref a, tenure_ref b);

tenure_ref tenure_i31_new(tenure_call *call, int32_t value);
/* Sign-extended. */
int32_t tenure_i31_get(tenure_call *call, tenure_ref ref);

/* ---- Types. They are indices into the type section of the caller's module. */

typedef uint32_t tenure_type;
#define TENURE_NO_TYPE UINT32_MAX

tenure_type tenure_type_of(tenure_call *call, tenure_ref object);
/* The type that result `index` of the running import refers to. */
tenure_type tenure_result_type(tenure_call *call, uint32_t index);
/* The type that a field refers to. An array's element is its field 0. */
tenure_type tenure_field_type(tenure_call *call, tenure_type type, uint32_t field);
/* By the module's name section. */
tenure_type tenure_type_named(tenure_call *call, const char *name);

/* ---- Structs and arrays. Bounds, mutability and the types of references are checked. */

tenure_ref tenure_struct_new(tenure_call *call, tenure_type type, const tenure_value *fields, size_t count);
tenure_value tenure_struct_get(tenure_call *call, tenure_ref object, uint32_t field);
bool tenure_struct_set(tenure_call *call, tenure_ref object, uint32_t field, tenure_value value);

/* With `value` in every element. */
tenure_ref tenure_array_new(tenure_call *call, tenure_type type, uint32_t length, tenure_value value);
/* An array of numbers, from `size` bytes of them. */
tenure_ref tenure_array_from(tenure_call *call, tenure_type type, const void *data, size_t size);
uint32_t tenure_array_length(tenure_call *call, tenure_ref array);
tenure_value tenure_array_get(tenure_call *call, tenure_ref array, uint32_t index);
bool tenure_array_set(tenure_call *call, tenure_ref array, uint32_t index, tenure_value value);

/* The elements of an array of numbers, and their size in bytes. They stay where they are until the array is unpinned,
 * which must happen, once for each pin that succeeded, while `array` is a valid handle.
 * Write to them only if the array's type is mutable. */
void *tenure_array_pin(tenure_call *call, tenure_ref array, size_t *size);
void tenure_array_unpin(tenure_call *call, tenure_ref array);

#ifdef __cplusplus
}
#endif
