#include "worker/received_source.h"

#include "runtime/component/component.h"
#include "runtime/in_place.h"
#include "runtime/wasm/module.h"
#include "runtime/world/world.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

/* Descriptors from here on are left free for files that arrive. A module that gets one does without its file's image.
 */
enum { FIRST_UNKEPT_DESCRIPTOR = 56 };

static void close_file(struct received_source *source)
{
    if (source->descriptor >= 0)
        close(source->descriptor);
    source->descriptor = -1;
}

static void free_source(struct backing *backing)
{
    struct received_source *source = CONTAINER_OF(backing, struct received_source, backing);
    close_file(source);
    if (source->mapping.data)
        munmap((void *)source->mapping.data, source->mapping.size);
    budget_free(source->message);
    free(source);
}

struct received_source *received_source_in_message(void *message, struct bytes module, struct fault *fault)
{
    struct received_source *source = malloc(sizeof *source);
    if (!source) {
        budget_free(message);
        fault_out_of_memory(fault);
        return NULL;
    }
    *source = (struct received_source){{1, free_source}, module, message, .descriptor = -1};
    return source;
}

struct received_source *received_source_map(int descriptor, struct module_file_sizes sizes, struct fault *fault)
{
    struct received_source *source = malloc(sizeof *source);
    size_t size = module_file_size(sizes);
    void *start = source ? mmap(NULL, size, PROT_READ, MAP_PRIVATE | MAP_NORESERVE, descriptor, 0) : MAP_FAILED;
    if (start == MAP_FAILED) {
        fault_set(fault, FAULT_UNAVAILABLE, "cannot map the module's cached file: %s", strerror(errno));
        close(descriptor);
        free(source);
        return NULL;
    }
    *source = (struct received_source){{1, free_source}, {start, sizes.source}, NULL, {start, size}, sizes, descriptor};
    if (!sizes.image || descriptor >= FIRST_UNKEPT_DESCRIPTOR)
        close_file(source);
    return source;
}

struct bytes received_source_files(const struct received_source *source)
{
    return (struct bytes){source->module.data + source->module.size, source->sizes.files};
}

/* ---- Preparations */

/* Appends the part of a preparation that precedes its summary. */
static void describe_image(const struct module *module, struct bytes source, struct buffer *out)
{
    const struct wasm_module *wasm = module_wasm(module);
    struct image_layout layout = module_image_layout(module);
    struct preparation_head head = {layout.size <= source.size * MOST_MODULE_FILE_GROWTH ? layout.size : 0};
    buffer_append(out, &head, sizeof head);
    for (uint32_t i = 0; head.image_size && i < wasm->data_count; i++) {
        struct bytes bytes = wasm->data[i].bytes;
        if (wasm->data[i].mode != WASM_SEGMENT_ACTIVE || bytes.size == 0)
            continue;
        struct image_piece piece = {bytes.data - source.data, layout.positions[i] - layout.from, bytes.size};
        buffer_append(out, &piece, sizeof piece);
        head.piece_count++;
    }
    if (!out->failed)
        memcpy(out->data, &head, sizeof head);
}

static void prepare(const struct module *module, struct bytes source, const struct buffer *summary, struct buffer *out)
{
    describe_image(module, source, out);
    buffer_append(out, summary->data, summary->size);
    if (out->failed || summary->failed)
        buffer_free(out);
}

static struct bytes stored_preparation(const struct received_source *source)
{
    struct bytes files = received_source_files(source);
    return (struct bytes){files.data + files.size, source->sizes.preparation};
}

void received_source_lend_image(struct received_source *source, struct module *module, struct bytes loaded)
{
    if (source->descriptor < 0)
        return;
    struct bytes stored = stored_preparation(source);
    struct buffer own = {0};
    describe_image(module, loaded, &own);
    size_t offset = module_file_image_offset(source->sizes);
    if (!own.failed && own.size <= stored.size && memcmp(own.data, stored.data, own.size) == 0)
        module_use_image(module, (struct image_in_file){&source->backing, source->descriptor, offset,
                                                        source->mapping.data + offset});
    buffer_free(&own);
}

struct module *received_source_load(struct thread *thread, struct received_source *source, struct buffer *preparation,
                                    struct fault *fault)
{
    if (wasm_is_text(source->module))
        return vm_load(thread, source->module, fault);
    struct buffer summary = {.budget = preparation ? preparation->budget : NULL};
    struct source_in_place in_place = {source->module, &source->backing, .new_summary = preparation ? &summary : NULL};
    struct preparation stored;
    if (preparation_parse(stored_preparation(source), source->module.size, &stored))
        in_place.summary = stored.summary;
    struct module *module = component_is_binary(source->module)
                                ? component_load_in_place(thread, &in_place, &tenure_world, fault)
                                : vm_load_in_place(thread, &in_place, fault);
    if (module)
        received_source_lend_image(source, module, source->module);
    if (module && preparation)
        prepare(module, source->module, &summary, preparation);
    buffer_free(&summary);
    return module;
}
