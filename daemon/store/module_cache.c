#include "daemon/store/module_cache.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/base/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/statvfs.h>
#include <unistd.h>

/* The store must not run out of room for a cache's sake. So this much is left alone, and of the rest a share is used.
 */
#define UNTOUCHED_SPACE GIB
enum { SHARE_OF_SPACE = 10, SHARE_OF_DESCRIPTORS = 16 };

void module_cache_init(struct module_cache *cache, uv_loop_t *loop)
{
    *cache = (struct module_cache){0};
    work_queue_init(&cache->queue, loop);
    list_init(&cache->files);
}

void module_cache_enable(struct module_cache *cache, const char *state_dir)
{
    const char *temporary = getenv("TMPDIR");
    TEXT_COPY(cache->folder, *state_dir ? state_dir : temporary && *temporary ? temporary : "/var/tmp");
}

/* ---- Dropping */

struct closing {
    struct work work;
    int descriptor;
};

static bool close_file(struct work *work)
{
    close(CONTAINER_OF(work, struct closing, work)->descriptor);
    return true;
}

static void free_closing(struct work *work, bool succeeded)
{
    (void)succeeded;
    free(CONTAINER_OF(work, struct closing, work));
}

/* The last close frees the file's pages and blocks, which is too slow for the loop. */
static void close_later(struct module_cache *cache, int descriptor)
{
    static const struct work_steps steps = {.run = close_file, .finish = free_closing};
    struct closing *closing = calloc(1, sizeof *closing);
    if (!closing) {
        close(descriptor);
        return;
    }
    closing->descriptor = descriptor;
    work_queue_submit(&cache->queue, &closing->work, &steps);
}

void cached_file_drop(struct cached_file *file)
{
    struct module_cache *cache = file->cache;
    if (!cache)
        return;
    list_remove(&file->link);
    cache->count--;
    cache->size -= module_file_size(file->sizes);
    close_later(cache, file->descriptor);
    *file = (struct cached_file){0};
}

void module_cache_close(struct module_cache *cache)
{
    cache->is_closed = true;
    LIST_EACH(file, &cache->files, struct cached_file, link)
        cached_file_drop(file);
}

static uint64_t size_limit(const struct module_cache *cache, uint64_t used)
{
    struct statvfs disk;
    if (!*cache->folder || statvfs(cache->folder, &disk) != 0)
        return 0;
    uint64_t space = (uint64_t)disk.f_bavail * disk.f_frsize + used;
    return (space - MIN(space, UNTOUCHED_SPACE)) / SHARE_OF_SPACE;
}

bool module_cache_make_room(struct module_cache *cache, uint64_t size)
{
    uint64_t limit = size_limit(cache, cache->size);
    size_t most_files = descriptor_limit() / SHARE_OF_DESCRIPTORS;
    bool can_fit = size <= limit && most_files > 0;
    while (cache->count && (cache->size + (can_fit ? size : 0) > limit || cache->count + can_fit > most_files))
        cached_file_drop(LIST_FRONT(&cache->files, struct cached_file, link));
    return can_fit;
}

/* ---- Adding */

static bool write_at(int file, struct bytes bytes, uint64_t offset)
{
    for (size_t done = 0; done < bytes.size;) {
        ssize_t count = pwrite(file, bytes.data + done, bytes.size - done, (off_t)(offset + done));
        if (count < 0 && errno != EINTR)
            return false;
        done += MAX(count, 0);
    }
    return true;
}

/* In one write, so that the kernel can keep it in large pages, which are quicker to map. */
static bool write_image(int file, struct module_file_sizes sizes, const uint8_t *source, struct bytes encoded)
{
    struct preparation preparation;
    if (!sizes.image || !preparation_parse(encoded, sizes.source, &preparation))
        return true;
    uint8_t *image = calloc(1, sizes.image);
    if (!image)
        return false;
    preparation_fill_image(&preparation, source, image);
    bool is_written = write_at(file, (struct bytes){image, sizes.image}, module_file_image_offset(sizes));
    free(image);
    return is_written;
}

static bool fill(int file, struct module_file_sizes sizes, const uint8_t *contents, struct bytes preparation)
{
    return write_at(file, (struct bytes){contents, sizes.source + sizes.files}, 0) &&
           write_at(file, preparation, sizes.source + sizes.files) && write_image(file, sizes, contents, preparation);
}

int module_cache_write(const struct module_cache *cache, struct module_file_sizes sizes, const uint8_t *contents,
                       struct bytes preparation, struct fault *fault)
{
    char path[PATH_MAX + 32];
    snprintf(path, sizeof path, "%s/tenure-module-XXXXXX", cache->folder);
    int writable = mkostemp(path, O_CLOEXEC);
    int readable = writable < 0 ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NOFOLLOW);
    bool is_nameless = writable >= 0 && unlink(path) == 0;
    if (readable < 0 || !is_nameless || !fill(writable, sizes, contents, preparation)) {
        fault_set(fault, FAULT_UNAVAILABLE, "cannot cache a module in %s: %s", cache->folder, strerror(errno));
        if (readable >= 0)
            close(readable);
        readable = -1;
    }
    if (writable >= 0)
        close(writable);
    return readable;
}

void module_cache_add(struct module_cache *cache, struct cached_file *file, int descriptor,
                      struct module_file_sizes sizes)
{
    *file = (struct cached_file){cache, .descriptor = descriptor, .sizes = sizes};
    list_append(&cache->files, &file->link);
    cache->count++;
    cache->size += module_file_size(sizes);
}

uint8_t *module_cache_spill(const struct module_cache *cache, struct bytes bytes)
{
    struct fault ignored;
    if (bytes.size > size_limit(cache, 0))
        return NULL;
    int file =
        module_cache_write(cache, (struct module_file_sizes){bytes.size}, bytes.data, (struct bytes){0}, &ignored);
    if (file < 0)
        return NULL;
    void *mapping = mmap(NULL, bytes.size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    return mapping == MAP_FAILED ? NULL : mapping;
}

int cached_file_share(struct cached_file *file, struct fault *fault)
{
    int copy = file->cache ? fcntl(file->descriptor, F_DUPFD_CLOEXEC, 0) : -1;
    if (copy < 0) {
        fault_set(fault, FAULT_UNAVAILABLE, "the module's cached file cannot be used");
        return -1;
    }
    list_remove(&file->link);
    list_append(&file->cache->files, &file->link);
    return copy;
}
