#include "runtime/wasi/fs/path.h"

#include "base/utf8.h"

/* In one path, as on Linux. */
enum { LINK_LIMIT = 40 };

/* Where a path ends. */
struct place {
    struct fs_node *directory;
    struct bytes name;    /* Empty if the path ends in "." or "..". */
    struct fs_node *node; /* NULL if there is nothing of that name. */
    bool has_final_slash;
};

/* What is left of a path, and above it what is left of the links that it has led through. */
struct walk {
    struct bytes rests[LINK_LIMIT + 1];
    unsigned rest_count, link_count;
    size_t depth; /* Below the start. */
};

/* ---- Resolving */

static enum fs_error check_text(struct bytes text)
{
    if (text.size == 0)
        return FS_NO_ENTRY;
    if (text.size > FILE_PATH_LONGEST)
        return FS_NAME_TOO_LONG;
    if (memchr(text.data, 0, text.size))
        return FS_INVALID;
    if (!utf8_is_valid(text))
        return FS_ILLEGAL_BYTES;
    return text.data[0] == '/' ? FS_NOT_PERMITTED : FS_OK;
}

static bool ends_in_slash(struct bytes text)
{
    return text.size && text.data[text.size - 1] == '/';
}

static enum fs_error push_text(struct walk *walk, struct bytes text, struct place *place)
{
    place->has_final_slash |= walk->rest_count == 0 && ends_in_slash(text);
    walk->rests[walk->rest_count++] = text;
    return check_text(text);
}

/* Takes the next name, and finds it in the place's directory. */
static enum fs_error step(struct filesystem *fs, struct walk *walk, struct place *place)
{
    struct bytes *rest = &walk->rests[walk->rest_count - 1], name = file_path_next(rest);
    walk->rest_count -= rest->size == 0;
    place->name = name;
    if (name.size > FILE_NAME_LONGEST)
        return FS_NAME_TOO_LONG;
    if (file_name_is_dot_dot(name)) {
        if (walk->depth == 0)
            return FS_NOT_PERMITTED;
        walk->depth--;
        place->directory = place->directory->directory.parent;
    } else if (!file_name_is_dot(name)) {
        return fs_lookup(fs, place->directory, name, &place->node);
    }
    place->name.size = 0;
    place->node = place->directory;
    return FS_OK;
}

static enum fs_error enter(struct walk *walk, struct place *place)
{
    struct fs_node *node = place->node;
    if (!node)
        return FS_NO_ENTRY;
    if (node->kind == FILE_SYMLINK)
        return ++walk->link_count > LINK_LIMIT ? FS_LOOP : push_text(walk, node->contents.base, place);
    if (node->kind != FILE_DIRECTORY)
        return FS_NOT_DIRECTORY;
    walk->depth += place->name.size != 0;
    place->directory = node;
    return FS_OK;
}

static enum fs_error resolve(struct filesystem *fs, struct fs_path path, bool follows, struct place *place)
{
    struct walk walk;
    walk.rest_count = walk.link_count = 0;
    walk.depth = 0;
    *place = (struct place){.directory = path.start};
    enum fs_error error = path.start->kind == FILE_DIRECTORY ? push_text(&walk, path.text, place) : FS_NOT_DIRECTORY;
    while (!error) {
        error = step(fs, &walk, place);
        if (error)
            break;
        bool is_followed = follows && place->node && place->node->kind == FILE_SYMLINK;
        if (walk.rest_count == 0 && !is_followed)
            break;
        error = enter(&walk, place);
    }
    return error;
}

static enum fs_error check_exists(const struct place *place)
{
    if (!place->node)
        return FS_NO_ENTRY;
    return place->has_final_slash && place->node->kind != FILE_DIRECTORY ? FS_NOT_DIRECTORY : FS_OK;
}

enum fs_error fs_find(struct filesystem *fs, struct fs_path path, struct fs_node **node)
{
    struct place place;
    enum fs_error error = resolve(fs, path, path.follows || ends_in_slash(path.text), &place);
    *node = place.node;
    return error ? error : check_exists(&place);
}

enum fs_error fs_read_link(struct filesystem *fs, struct fs_path path, struct bytes *target)
{
    struct fs_node *node;
    enum fs_error error = fs_find(fs, (struct fs_path){path.start, path.text}, &node);
    if (error || node->kind != FILE_SYMLINK)
        return error ? error : FS_INVALID;
    *target = node->contents.base;
    return FS_OK;
}

/* ---- Making */

static enum fs_error check_writable(const struct fs_node *directory)
{
    if (directory->is_read_only)
        return FS_READ_ONLY;
    return directory->link_count ? FS_OK : FS_NO_ENTRY;
}

static enum fs_error check_vacant(const struct place *place, enum file_kind kind)
{
    if (place->node)
        return FS_EXISTS;
    return place->has_final_slash && kind != FILE_DIRECTORY ? FS_NO_ENTRY : check_writable(place->directory);
}

static enum fs_error create_at(struct filesystem *fs, struct place *place, enum file_kind kind, struct bytes target)
{
    enum fs_error error = check_vacant(place, kind);
    if (error)
        return error;
    place->node = fs_node_new(fs, kind, target);
    if (!place->node)
        return FS_NO_SPACE;
    error = fs_bind(fs, place->directory, place->name, place->node);
    fs_node_release(fs, place->node);
    return error;
}

static enum fs_error create(struct filesystem *fs, struct fs_path path, enum file_kind kind, struct bytes target)
{
    struct place place;
    enum fs_error error = resolve(fs, path, false, &place);
    return error ? error : create_at(fs, &place, kind, target);
}

enum fs_error fs_make_directory(struct filesystem *fs, struct fs_path path)
{
    return create(fs, path, FILE_DIRECTORY, (struct bytes){0});
}

enum fs_error fs_make_symlink(struct filesystem *fs, struct bytes target, struct fs_path path)
{
    enum fs_error error = check_text(target);
    return error ? error : create(fs, path, FILE_SYMLINK, target);
}

enum fs_error fs_link(struct filesystem *fs, struct fs_path from, struct fs_path to)
{
    struct fs_node *node;
    struct place place;
    enum fs_error error = fs_find(fs, from, &node);
    if (!error)
        error = resolve(fs, to, false, &place);
    if (!error)
        error = check_vacant(&place, node->kind);
    if (error)
        return error;
    if (node->kind == FILE_DIRECTORY)
        return FS_NOT_PERMITTED;
    return node->is_read_only ? FS_READ_ONLY : fs_bind(fs, place.directory, place.name, node);
}

/* ---- Opening */

static enum fs_error open_existing(struct filesystem *fs, struct fs_node *node, unsigned flags)
{
    if (node->kind == FILE_DIRECTORY)
        return flags & (FS_CREATE | FS_TRUNCATE | FS_FOR_WRITING) ? FS_IS_DIRECTORY : FS_OK;
    if (flags & FS_DIRECTORY)
        return FS_NOT_DIRECTORY;
    if (node->kind == FILE_SYMLINK)
        return FS_LOOP;
    if (node->is_read_only && (flags & FS_FOR_WRITING))
        return FS_READ_ONLY;
    return flags & FS_TRUNCATE ? fs_resize(fs, node, 0) : FS_OK;
}

enum fs_error fs_open(struct filesystem *fs, struct fs_path path, unsigned flags, struct fs_node **node)
{
    if ((flags & FS_CREATE) && (flags & FS_DIRECTORY))
        return FS_INVALID;
    bool must_create = (flags & FS_CREATE) && (flags & FS_EXCLUSIVE);
    struct place place;
    enum fs_error error = resolve(fs, path, !must_create && (path.follows || ends_in_slash(path.text)), &place);
    if (error)
        return error;
    if ((flags & FS_CREATE) && place.has_final_slash)
        return FS_IS_DIRECTORY;
    if (must_create || ((flags & FS_CREATE) && !place.node)) {
        error = create_at(fs, &place, FILE_REGULAR, (struct bytes){0});
    } else {
        error = check_exists(&place);
        if (!error)
            error = open_existing(fs, place.node, flags);
    }
    *node = place.node;
    return error;
}

/* ---- Removing and renaming */

static enum fs_error resolve_for_removal(struct filesystem *fs, struct fs_path path, struct place *place)
{
    enum fs_error error = resolve(fs, path, false, place);
    if (!error)
        error = check_exists(place);
    return error ? error : check_writable(place->directory);
}

/* Whether a name may stop standing for `node`, in an operation that is about a directory or is not. */
static enum fs_error check_removable(const struct fs_node *node, bool expects_directory)
{
    if (node->kind != FILE_DIRECTORY)
        return expects_directory ? FS_NOT_DIRECTORY : FS_OK;
    if (!expects_directory)
        return FS_IS_DIRECTORY;
    return node->directory.name_count ? FS_NOT_EMPTY : FS_OK;
}

static enum fs_error remove_name(struct filesystem *fs, struct fs_path path, bool expects_directory)
{
    struct place place;
    enum fs_error error = resolve_for_removal(fs, path, &place);
    if (error)
        return error;
    error = expects_directory && place.name.size == 0 ? FS_INVALID : check_removable(place.node, expects_directory);
    if (!error)
        fs_unbind(fs, place.directory, place.name);
    return error;
}

enum fs_error fs_unlink(struct filesystem *fs, struct fs_path path)
{
    return remove_name(fs, path, false);
}

enum fs_error fs_remove_directory(struct filesystem *fs, struct fs_path path)
{
    enum fs_error error = remove_name(fs, path, true);
    /* A final slash asks for what a link leads to, and that may lie outside. */
    struct fs_node *target;
    return error == FS_NOT_DIRECTORY && fs_find(fs, path, &target) == FS_NOT_PERMITTED ? FS_NOT_PERMITTED : error;
}

static bool is_within(const struct fs_node *directory, const struct fs_node *ancestor)
{
    while (directory && directory != ancestor)
        directory = directory->directory.parent;
    return directory;
}

static enum fs_error check_rename(const struct place *from, const struct place *to)
{
    bool is_directory = from->node->kind == FILE_DIRECTORY;
    if (from->name.size == 0 || to->name.size == 0)
        return FS_BUSY;
    if (to->has_final_slash && !is_directory)
        return FS_NOT_DIRECTORY;
    if (is_directory && is_within(to->directory, from->node))
        return FS_INVALID;
    enum fs_error error = to->node && to->node != from->node ? check_removable(to->node, is_directory) : FS_OK;
    return error ? error : check_writable(to->directory);
}

enum fs_error fs_rename(struct filesystem *fs, struct fs_path from, struct fs_path to)
{
    struct place source, destination;
    enum fs_error error = resolve_for_removal(fs, from, &source);
    if (!error)
        error = resolve(fs, to, false, &destination);
    if (!error)
        error = check_rename(&source, &destination);
    if (error || source.node == destination.node)
        return error;
    error = fs_bind(fs, destination.directory, destination.name, source.node);
    if (!error)
        fs_unbind(fs, source.directory, source.name);
    return error;
}
