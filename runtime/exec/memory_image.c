#include "runtime/exec/memory_image.h"

#include <errno.h>
#include <pthread.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#define FILE_SIZE GIB

static struct {
    pthread_mutex_t lock;
    int descriptor;
    uint8_t *bytes;              /* A shared mapping of all of it. */
    struct memory_image *images; /* In order of place. */
} file = {PTHREAD_MUTEX_INITIALIZER, -1};

bool image_file_open(struct fault *fault)
{
    void *bytes = MAP_FAILED;
    file.descriptor = memfd_create("tenure-images", MFD_CLOEXEC);
    if (file.descriptor >= 0 && ftruncate(file.descriptor, FILE_SIZE) == 0)
        bytes = mmap(NULL, FILE_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file.descriptor, 0);
    if (bytes == MAP_FAILED)
        return fault_set(fault, FAULT_INTERNAL, "cannot map a file for memory images: %s", strerror(errno));
    file.bytes = bytes;
    return true;
}

void image_file_close(void)
{
    assert(!file.images);
    if (file.bytes)
        munmap(file.bytes, FILE_SIZE);
    if (file.descriptor >= 0)
        close(file.descriptor);
    file.bytes = NULL;
    file.descriptor = -1;
}

int image_file_descriptor(void)
{
    return file.descriptor;
}

/* First fit. */
static bool place_in_file(struct memory_image *image)
{
    pthread_mutex_lock(&file.lock);
    uint8_t *gap = file.bytes;
    struct memory_image **link = &file.images;
    for (; *link && (size_t)((*link)->bytes - gap) < image->size; link = &(*link)->next)
        gap = (*link)->bytes + (*link)->size;
    bool fits = (size_t)(file.bytes + FILE_SIZE - gap) >= image->size;
    if (fits) {
        image->bytes = gap;
        image->descriptor = file.descriptor;
        image->offset = (size_t)(gap - file.bytes);
        image->next = *link;
        *link = image;
    }
    pthread_mutex_unlock(&file.lock);
    return fits;
}

struct memory_image *memory_image_new(struct budget *budget, size_t from, size_t size)
{
    if (!budget_charge(budget, size))
        return NULL;
    struct memory_image *image = malloc(sizeof *image);
    if (image)
        *image = (struct memory_image){.from = from, .size = size, .references = 1, .budget = budget};
    if (image && place_in_file(image))
        return image;
    free(image);
    budget_release(budget, size);
    return NULL;
}

struct memory_image *memory_image_adopt(struct memory_image model)
{
    struct memory_image *image = malloc(sizeof *image);
    if (!image)
        return NULL;
    *image = model;
    image->references = 1;
    backing_retain(image->backing);
    return image;
}

void memory_image_retain(struct memory_image *image)
{
    image->references++;
}

static void remove_from_file(struct memory_image *image)
{
    if (madvise(image->bytes, image->size, MADV_REMOVE) != 0)
        memset(image->bytes, 0, image->size);
    pthread_mutex_lock(&file.lock);
    struct memory_image **link = &file.images;
    while (*link != image)
        link = &(*link)->next;
    *link = image->next;
    pthread_mutex_unlock(&file.lock);
    budget_release(image->budget, image->size);
}

void memory_image_release(struct memory_image *image)
{
    if (--image->references > 0)
        return;
    if (image->backing)
        backing_release(image->backing);
    else
        remove_from_file(image);
    free(image);
}

bool memory_image_map(const struct memory_image *image, uint8_t *memory)
{
    return mmap(memory + image->from, image->size, PROT_NONE, MAP_PRIVATE | MAP_FIXED | MAP_NORESERVE,
                image->descriptor, (off_t)image->offset) != MAP_FAILED;
}

void memory_image_restore(const struct memory_image *image, uint8_t *memory, size_t at, size_t size)
{
    if (at - image->from < image->size)
        memcpy(memory + at, image->bytes + (at - image->from), size);
    else
        memset(memory + at, 0, size);
}
