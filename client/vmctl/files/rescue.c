#include "client/vmctl/files/rescue.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

struct rescue {
    const char *spare_directory;
    struct buffer *paths;
    const struct folder *folder; /* That the rest is for. */
    char path[PATH_MAX];
    int files, removed;
};

static void end_folder(struct rescue *rescue)
{
    if (rescue->files >= 0)
        close(rescue->files);
    if (rescue->removed >= 0)
        close(rescue->removed);
    rescue->files = rescue->removed = -1;
}

static bool make_directory(struct rescue *rescue, const char *host_path)
{
    snprintf(rescue->path, sizeof rescue->path, "%s.changes-XXXXXX", host_path);
    if (mkdtemp(rescue->path))
        return true;
    snprintf(rescue->path, sizeof rescue->path, "%s/%.200s.changes-XXXXXX", rescue->spare_directory,
             basename(host_path));
    return mkdtemp(rescue->path);
}

static bool begin_folder(struct rescue *rescue, const struct folder *folder)
{
    end_folder(rescue);
    rescue->folder = folder;
    if (!make_directory(rescue, folder->host_path))
        return false;
    buffer_printf(rescue->paths, "%s%s", rescue->paths->size ? ", " : "", rescue->path);
    int top = open(rescue->path, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (top < 0)
        return false;
    mkdirat(top, "files", 0777);
    rescue->files = openat(top, "files", O_PATH | O_DIRECTORY | O_CLOEXEC);
    rescue->removed = openat(top, "removed", O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    close(top);
    return rescue->files >= 0 && rescue->removed >= 0;
}

static bool put(int files, const struct file_entry *change, struct place *place)
{
    if (!place_open_making_directories(place, files, change->path))
        return false;
    if (change->kind == FILE_DIRECTORY)
        return place_make_directory(place, change->mode);
    struct draft draft;
    if (!draft_write(&draft, place, change))
        return false;
    return draft_commit(&draft, place);
}

/* One a line, so a name's own line breaks become "\n". */
static bool list_removal(int removed, struct bytes path)
{
    char line[2 * FILE_PATH_LONGEST + 1], *end = line;
    for (size_t i = 0; i < path.size; i++) {
        if (path.data[i] == '\n' || path.data[i] == '\\')
            *end++ = '\\';
        *end++ = (char)(path.data[i] == '\n' ? 'n' : path.data[i]);
    }
    *end++ = '\n';
    return write(removed, line, end - line) == end - line;
}

static bool save(struct rescue *rescue, const struct folder *folder, const struct file_entry *change)
{
    if (folder != rescue->folder && !begin_folder(rescue, folder))
        return false;
    if (change->kind == FILE_TOUCHED || change_is_link_to_outside(change))
        return true;
    if (change->kind == FILE_REMOVED)
        return list_removal(rescue->removed, change->path);
    struct place place;
    bool is_put = put(rescue->files, change, &place);
    place_close(&place);
    return is_put;
}

static bool save_change(const struct folder *folder, const struct file_entry *change, void *context,
                        struct fault *fault)
{
    struct rescue *rescue = context;
    if (save(rescue, folder, change))
        return true;
    return fault_set(fault, FAULT_UNAVAILABLE, "cannot write in %s: %s", rescue->path, strerror(errno));
}

bool rescue_changes(struct change_set changes, const char *spare_directory, struct buffer *paths, struct fault *fault)
{
    struct rescue rescue = {spare_directory, paths, .files = -1, .removed = -1};
    bool is_saved = changes_each(changes, save_change, &rescue, fault);
    end_folder(&rescue);
    return is_saved;
}
