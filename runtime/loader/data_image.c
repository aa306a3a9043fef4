#include "runtime/loader/data_image.h"

#include "runtime/exec/runtime.h"
#include "runtime/in_place.h"
#include "runtime/loader/loader.h"

enum {
    /* Copying less than this, with each segment counted as some bytes more, is as quick as resetting an image. */
    LEAST_COPYING = 256 * KIB,
    SEGMENT_COST = 128,
    /* The gaps between segments take memory in an image, once they are read. */
    MOST_SPREAD = 16,
    LARGEST_IMAGE = 256 * MIB,
    /* Memory may have been short when an image was last tried. */
    INSTANCES_BETWEEN_TRIES = 256,
};

/* An image has all segments in place from the start, so no code may run before the last of them is due. */
static bool is_applied_before_any_start(const struct wasm_module *wasm, uint32_t segment)
{
    for (const struct wasm_member *member = wasm->members; member->first_data + member->module->data_count <= segment;
         member++)
        if (member->start != WASM_NO_INDEX)
            return false;
    return true;
}

void loader_choose_data_image(struct loader *loader)
{
    const struct wasm_module *wasm = loader->wasm;
    struct instance_layout *layout = loader->module->instance_layout;
    uint64_t from = UINT64_MAX, end = 0, copying = 0;
    uint32_t last = 0;
    if (loader->module->is_durable)
        return; /* Restoring starts from memory that is zero. */
    for (uint32_t i = 0; layout->data_positions && i < wasm->data_count; i++) {
        const struct wasm_data_segment *segment = &wasm->data[i];
        if (segment->mode != WASM_SEGMENT_ACTIVE || segment->bytes.size == 0)
            continue;
        if (segment->memory != 0)
            return;
        from = MIN(from, layout->data_positions[i] / RESERVATION_UNIT * RESERVATION_UNIT);
        end = MAX(end, align_up(layout->data_positions[i] + segment->bytes.size, RESERVATION_UNIT));
        copying += segment->bytes.size + SEGMENT_COST;
        last = i;
    }
    if (copying >= LEAST_COPYING && end - from <= MIN(copying * MOST_SPREAD, (uint64_t)LARGEST_IMAGE) &&
        is_applied_before_any_start(wasm, last))
        layout->data_image = (struct data_image){.from = from, .size = end - from};
}

struct image_layout module_image_layout(const struct module *module)
{
    const struct instance_layout *layout = module->instance_layout;
    return (struct image_layout){layout->data_image.from, layout->data_image.size, layout->data_positions};
}

void module_use_image(struct module *module, struct image_in_file file)
{
    struct data_image *data = &module->instance_layout->data_image;
    assert(data->size);
    struct memory_image *image = memory_image_adopt(
        (struct memory_image){data->from, data->size, (uint8_t *)file.bytes, .descriptor = file.descriptor,
                              .offset = file.offset, .backing = file.backing});
    if (!image)
        return;
    pthread_mutex_lock(&module->vm->lock);
    bool had_image = data->image;
    data_image_drop(module);
    data->image = image;
    data->is_adopted = true;
    pthread_mutex_unlock(&module->vm->lock);
    if (had_image)
        reservation_pool_trim(&module->vm->reservations);
}

static struct memory_image *make_image(const struct module *module)
{
    const struct instance_layout *layout = module->instance_layout;
    struct memory_image *image =
        memory_image_new(&module->vm->accounts[MEMORY_MODULES], layout->data_image.from, layout->data_image.size);
    for (uint32_t i = 0; image && i < module->wasm->data_count; i++) {
        const struct wasm_data_segment *segment = &module->wasm->data[i];
        if (segment->mode == WASM_SEGMENT_ACTIVE && segment->bytes.size)
            memcpy(image->bytes + (layout->data_positions[i] - image->from), segment->bytes.data, segment->bytes.size);
    }
    return image;
}

/* An image is a convenience, and must not take the room that this instance and the next few need. */
static bool has_room_for_image(const struct module *module)
{
    size_t memory = module->wasm->memories[0].limits.minimum * WASM_PAGE_SIZE;
    return budget_available(&module->vm->budget) / 4 >= module->instance_layout->data_image.size + memory;
}

/* Takes over the reference to `made`, which may be NULL. */
static struct memory_image *share(struct vm *vm, struct data_image *data, struct memory_image *made)
{
    pthread_mutex_lock(&vm->lock);
    if (!data->image) {
        data->image = made;
        made = NULL;
    }
    struct memory_image *image = data->image;
    if (image)
        memory_image_retain(image);
    pthread_mutex_unlock(&vm->lock);
    if (made)
        memory_image_release(made);
    return image;
}

/* The first instance gets none: it may be the only one. */
struct memory_image *data_image_take(struct thread *thread, struct module *module)
{
    struct data_image *data = &module->instance_layout->data_image;
    if (data->size == 0)
        return NULL;
    struct memory_image *image = share(module->vm, data, NULL);
    if (image || data->instances_without++ % INSTANCES_BETWEEN_TRIES != 1 || !has_room_for_image(module))
        return image;
    vm_block(thread);
    image = make_image(module);
    vm_unblock(thread);
    return share(module->vm, data, image);
}

void data_image_drop(struct module *module)
{
    struct data_image *data = &module->instance_layout->data_image;
    if (data->image)
        memory_image_release(data->image);
    data->image = NULL;
    data->instances_without = 0;
}
