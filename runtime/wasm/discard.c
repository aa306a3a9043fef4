/* Dropping the parts of a module's bytes that nothing reads. Every offset stays as it was. */
#include "runtime/wasm/decode.h"

#include "base/pages.h"

static void discard_rest(const struct wasm_reader *reader)
{
    discard_pages_within((struct bytes){reader->at, reader_left(reader)});
}

static void discard_unread_names(void *context)
{
    struct wasm_reader *section = context;
    while (reader_left(section)) {
        uint8_t id = reader_byte(section);
        struct wasm_reader part = reader_part(section);
        if (id != NAMES_OF_FUNCTIONS && id != NAMES_OF_TYPES && id != NAMES_OF_TAGS && id != NAMES_OF_FIELDS)
            discard_rest(&part);
    }
}

bool wasm_discard_unread(const struct wasm_module *module, struct arena *escape)
{
    struct wasm_reader whole = wasm_reader_at(module, sizeof WASM_MAGIC - 1 + sizeof WASM_VERSION - 1);
    whole.escape = escape;
    struct wasm_reader names = {.module = module, .escape = escape};
    while (reader_left(&whole)) {
        uint8_t id = reader_byte(&whole);
        struct wasm_reader section = reader_part(&whole);
        if (id != SECTION_CUSTOM)
            continue;
        if (bytes_equal(reader_name(&section), bytes_of_string("name")))
            names = section;
        else
            discard_rest(&section);
    }
    struct fault ignored;
    return arena_run(escape, discard_unread_names, &names, &ignored);
}
