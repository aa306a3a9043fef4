#include "tests/component/builder.h"

#include "runtime/wasm/module.h"
#include "tests/component/values.h"
#include "tests/component/world.h"

#include <stdlib.h>

/* A signed number keeps a bit for its sign. */
static void put_number(struct buffer *out, uint32_t number, bool is_signed)
{
    for (; number >= (is_signed ? 0x40 : 0x80); number >>= 7)
        buffer_append_byte(out, number | 0x80);
    buffer_append_byte(out, number);
}

static void put_sized(struct buffer *out, struct bytes bytes)
{
    put_number(out, bytes.size, false);
    buffer_append(out, bytes.data, bytes.size);
}

static void put_list(struct buffer *out, const char *format, va_list arguments)
{
    for (; *format; format += strcspn(format, " "), format += strspn(format, " ")) {
        if (*format == 'U' || *format == 'T') {
            put_number(out, va_arg(arguments, uint32_t), *format == 'T');
        } else if (*format == 'N') {
            put_sized(out, bytes_of_string(va_arg(arguments, const char *)));
        } else if (*format == 'B') {
            const struct buffer *other = va_arg(arguments, const struct buffer *);
            buffer_append(out, other->data, other->size);
        } else {
            buffer_append_byte(out, strtoul(format, NULL, 16));
        }
    }
}

void put(struct buffer *out, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_list(out, format, arguments);
    va_end(arguments);
}

void put_section(struct buffer *out, uint8_t id, const char *format, ...)
{
    struct buffer contents = {0};
    va_list arguments;
    va_start(arguments, format);
    put_list(&contents, format, arguments);
    va_end(arguments);
    buffer_append_byte(out, id);
    put_sized(out, buffer_bytes(&contents));
    buffer_free(&contents);
}

void put_core_module(struct buffer *out, const char *text)
{
    struct arena arena = arena_open(NULL);
    struct fault fault;
    const struct wasm_module *module = wasm_load(&arena, bytes_of_string(text), NULL, &fault);
    if (module) {
        buffer_append_byte(out, 1);
        put_sized(out, module->bytes);
    } else {
        fail_msg("%s in %s", fault.message, text);
    }
    arena_close(&arena);
}

struct buffer component_begin(void)
{
    struct buffer out = {0};
    put(&out, "00 61 73 6d 0d 00 01 00");
    return out;
}

bool guest_try_component(struct guest *guest, struct buffer *binary)
{
    if (guest->instance)
        instance_release(guest->thread, guest->instance);
    if (guest->module)
        module_release(guest->module);
    guest->module = component_load(guest->thread, buffer_bytes(binary), &test_world, 0, &guest->fault);
    guest->instance =
        guest->module ? vm_instantiate(guest->thread, guest->module, test_host_new(), &guest->fault) : NULL;
    buffer_free(binary);
    return guest->instance;
}

bool guest_try_export(struct guest *guest, const char *name, const struct component_value *arguments,
                      struct buffer *printed)
{
    const struct component_export *export =
        component_find_export(module_component(guest->module), (struct bytes){0}, bytes_of_string(name));
    assert_non_null(export);
    struct printer printer = printer_of(export, printed);
    return component_call(guest->thread, guest->instance, export, arguments, printed ? &printer.caller : NULL,
                          &guest->fault);
}
