/* wasi:filesystem: descriptors, paths and metadata. Nothing here waits, so an async function returns at once. */
#include "runtime/world/filesystem.h"

#include "runtime/world/clocks.h"
#include "runtime/world/interfaces.h"
#include "runtime/world/io.h"

static_assert(FS_CREATE == 1 && FS_DIRECTORY == 2 && FS_EXCLUSIVE == 4 && FS_TRUNCATE == 8, "open-flags pass through");

const char *filesystem_error_name(enum fs_error error)
{
    static const char *const names[FS_ERROR_COUNT] = {
        [FS_BUSY] = "busy",
        [FS_EXISTS] = "exist",
        [FS_ILLEGAL_BYTES] = "illegal-byte-sequence",
        [FS_INVALID] = "invalid",
        [FS_IS_DIRECTORY] = "is-directory",
        [FS_LOOP] = "loop",
        [FS_NAME_TOO_LONG] = "name-too-long",
        [FS_NO_ENTRY] = "no-entry",
        [FS_NO_SPACE] = "insufficient-space",
        [FS_NOT_DIRECTORY] = "not-directory",
        [FS_NOT_EMPTY] = "not-empty",
        [FS_NOT_PERMITTED] = "not-permitted",
        [FS_READ_ONLY] = "read-only",
        [FS_TOO_LARGE] = "file-too-large",
    };
    return names[error];
}

static struct component_value outcome(struct host_call *call, enum fs_error error)
{
    return error ? face_error(call, filesystem_error_name(error)) : VALUE_OK;
}

static struct component_value error_code_of(struct host_call *call, const struct component_value *arguments)
{
    enum fs_error error = io_error_cause(call, arguments[0]).file;
    const struct component_type *codes = payload_type(call->type->element, TAG_SOME);
    return error ? face_some(call, face_named_case(codes, filesystem_error_name(error))) : VALUE_NONE;
}

struct component_value filesystem_kind_value(const struct component_type *type, enum file_kind kind)
{
    return face_named_case(type, kind == FILE_REGULAR     ? "regular-file"
                                 : kind == FILE_DIRECTORY ? "directory"
                                                          : "symbolic-link");
}

static struct fs_path path_of(const struct wasi_file *directory, struct component_value text)
{
    return (struct fs_path){directory->node, bytes_of_value(text)};
}

/* From two arguments: `path-flags`, whose only flag is `symlink-follow`, and the text. */
static struct fs_path flagged_path_of(const struct wasi_file *directory, const struct component_value *arguments)
{
    return (struct fs_path){directory->node, bytes_of_value(arguments[1]), arguments[0].number};
}

/* ---- Opening */

uint32_t filesystem_open(struct host_call *call, struct fs_node *node, unsigned flags)
{
    if (node->kind != FILE_DIRECTORY || node->is_read_only)
        flags &= ~DESCRIPTOR_MUTATE;
    face_block(call);
    uint32_t handle = wasi_file_open(face_wasi(call), node);
    face_unblock(call);
    if (handle == NO_HANDLE)
        thread_out_of_memory(call->thread);
    else
        wasi_file_get(face_wasi(call), handle)->denied = DESCRIPTOR_ALL & ~flags;
    return handle;
}

static struct component_value get_directories(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    const struct filesystem *fs = face_wasi(call)->files;
    uint32_t count = fs ? fs->mount_count : 0;
    struct component_value *items = face_new_items(call, count);
    for (uint32_t i = 0; items && i < count; i++) {
        uint32_t handle = filesystem_open(call, fs->mounts[i], DESCRIPTOR_READ | DESCRIPTOR_MUTATE);
        items[i] = HOST_FIELDS(call, value_of_number(handle), value_of_bytes(fs->mounts[i]->base->name));
    }
    return value_of_items(items, count);
}

/* As in other hosts, `mutate-directory` is only reported: libraries leave it out, and change the directory anyway. */
static struct component_value open_at(struct host_call *call, void *self, const struct component_value *arguments)
{
    const struct wasi_file *directory = self;
    unsigned how = arguments[2].number, flags = arguments[3].number;
    if (!(flags & DESCRIPTOR_WRITE))
        flags |= DESCRIPTOR_READ;
    if (how & FS_CREATE)
        flags |= DESCRIPTOR_WRITE;
    if (flags & DESCRIPTOR_WRITE)
        how |= FS_FOR_WRITING;
    struct fs_node *node;
    face_block(call);
    enum fs_error error = fs_open(directory->fs, flagged_path_of(directory, arguments), how, &node);
    face_unblock(call);
    return error ? outcome(call, error) : face_ok(call, value_of_number(filesystem_open(call, node, flags)));
}

/* ---- Metadata */

/* The variant of a method that also has a form which starts with a path. */
enum { OF_SELF, AT_PATH };

static enum fs_error find_subject(struct host_call *call, const struct wasi_file *file,
                                  const struct component_value *arguments, struct fs_node **node)
{
    *node = file->node;
    if (face_variant(call) == OF_SELF)
        return FS_OK;
    face_block(call);
    enum fs_error error = fs_find(file->fs, flagged_path_of(file, arguments), node);
    face_unblock(call);
    return error;
}

static struct component_value get_status(struct host_call *call, void *self, const struct component_value *arguments)
{
    struct fs_node *node;
    enum fs_error error = find_subject(call, self, arguments, &node);
    if (error)
        return outcome(call, error);
    const struct component_type *kinds = payload_type(call->type->element, TAG_OK)->members[0].type;
    return face_ok(call, HOST_FIELDS(call, filesystem_kind_value(kinds, node->kind), value_of_number(node->link_count),
                                     value_of_number(fs_node_size(node)),
                                     face_some(call, clocks_time_value(call, node->accessed)),
                                     face_some(call, clocks_time_value(call, node->modified)),
                                     face_some(call, clocks_time_value(call, node->changed))));
}

/* Libraries make an inode number of this, so it stays the same when the file changes. */
static struct component_value get_hash(struct host_call *call, void *self, const struct component_value *arguments)
{
    struct fs_node *node;
    enum fs_error error = find_subject(call, self, arguments, &node);
    if (error)
        return outcome(call, error);
    return face_ok(call, HOST_FIELDS(call, value_of_number(node->inode), value_of_number(0)));
}

static bool parse_new_time(struct component_value value, struct fs_new_time *time)
{
    static_assert(FS_TIME_KEEP == 0 && FS_TIME_NOW == 1 && FS_TIME_SET == 2, "these are new-timestamp's cases");
    *time = (struct fs_new_time){value.tag};
    return time->change != FS_TIME_SET || clocks_parse_time(value.items[0], &time->time);
}

static struct component_value set_times(struct host_call *call, void *self, const struct component_value *arguments)
{
    const struct wasi_file *file = self;
    const struct component_value *times = face_variant(call) == AT_PATH ? arguments + 2 : arguments;
    struct fs_new_time accessed, modified;
    if (!parse_new_time(times[0], &accessed) || !parse_new_time(times[1], &modified))
        return face_error(call, "overflow");
    struct fs_node *node;
    enum fs_error error = find_subject(call, file, arguments, &node);
    return outcome(call, error ? error : fs_set_times(file->fs, node, accessed, modified));
}

static struct component_value set_size(struct host_call *call, void *self, const struct component_value *arguments)
{
    const struct wasi_file *file = self;
    if (file->node->kind != FILE_REGULAR || file->denied & DESCRIPTOR_WRITE)
        return face_error(call, "bad-descriptor");
    face_block(call);
    enum fs_error error = fs_resize(file->fs, file->node, arguments[0].number);
    face_unblock(call);
    return outcome(call, error);
}

static struct component_value get_flags(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    const struct wasi_file *file = self;
    return face_ok(call, value_of_number(DESCRIPTOR_ALL & ~file->denied));
}

static struct component_value get_type(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    const struct wasi_file *file = self;
    return face_ok(call, filesystem_kind_value(payload_type(call->type->element, TAG_OK), file->node->kind));
}

static struct component_value is_same(struct host_call *call, void *self, const struct component_value *arguments)
{
    const struct wasi_file *file = self, *other = face_object(call, arguments[0], &wasi_file_type);
    return value_of_number(other && other->node == file->node);
}

static struct component_value advise(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    const struct wasi_file *file = self;
    return file->node->kind == FILE_REGULAR ? VALUE_OK : face_error(call, "bad-descriptor");
}

/* Files are in memory, with nowhere else to go before the call ends. */
static struct component_value synchronize(struct host_call *call, const struct component_value *arguments)
{
    (void)call, (void)arguments;
    return VALUE_OK;
}

/* ---- Names */

static struct component_value read_link(struct host_call *call, void *self, const struct component_value *arguments)
{
    const struct wasi_file *directory = self;
    struct bytes target;
    face_block(call);
    enum fs_error error = fs_read_link(directory->fs, path_of(directory, arguments[0]), &target);
    face_unblock(call);
    return error ? outcome(call, error) : face_ok(call, face_text(call, target));
}

enum name_change { MAKE_DIRECTORY, REMOVE_DIRECTORY, UNLINK, SYMLINK, RENAME, LINK };

static enum fs_error apply_change(enum name_change change, const struct wasi_file *from, const struct wasi_file *to,
                                  const struct component_value *arguments)
{
    struct filesystem *fs = from->fs;
    switch (change) {
    case MAKE_DIRECTORY: return fs_make_directory(fs, path_of(from, arguments[0]));
    case REMOVE_DIRECTORY: return fs_remove_directory(fs, path_of(from, arguments[0]));
    case UNLINK: return fs_unlink(fs, path_of(from, arguments[0]));
    case SYMLINK: return fs_make_symlink(fs, bytes_of_value(arguments[0]), path_of(from, arguments[1]));
    case RENAME: return fs_rename(fs, path_of(from, arguments[0]), path_of(to, arguments[2]));
    default: return fs_link(fs, flagged_path_of(from, arguments), path_of(to, arguments[3]));
    }
}

static struct component_value change_name(struct host_call *call, void *self, const struct component_value *arguments)
{
    enum name_change change = face_variant(call);
    const struct wasi_file *to = self;
    if (change == RENAME || change == LINK)
        to = face_object(call, arguments[change == RENAME ? 1 : 2], &wasi_file_type);
    if (!to)
        return NO_VALUE;
    face_block(call);
    enum fs_error error = apply_change(change, self, to, arguments);
    face_unblock(call);
    return outcome(call, error);
}

/* ---- In both versions */

/* clang-format off */
#define FILE_KINDS "block-device, character-device, directory, fifo, symbolic-link, regular-file, socket"

#define LATER_ERRORS \
    "already, bad-descriptor, busy, deadlock, quota, exist, file-too-large, illegal-byte-sequence, in-progress," \
    "interrupted, invalid, io, is-directory, loop, too-many-links, message-size, name-too-long, no-device, no-entry," \
    "no-lock, insufficient-memory, insufficient-space, not-directory, not-empty, not-recoverable, unsupported," \
    "no-tty, no-such-device, overflow, not-permitted, pipe, read-only, invalid-seek, text-file-busy, cross-device"

#define COMMON_TYPES(time) \
    "type filesize = u64;" \
    "type link-count = u64;" \
    "flags descriptor-flags {" \
    "  read, write, file-integrity-sync, data-integrity-sync, requested-write-sync, mutate-directory }" \
    "flags path-flags { symlink-follow }" \
    "flags open-flags { create, directory, exclusive, truncate }" \
    "record descriptor-stat {" \
    "  type: descriptor-type, link-count: link-count, size: filesize, data-access-timestamp: option<" time ">," \
    "  data-modification-timestamp: option<" time ">, status-change-timestamp: option<" time "> }" \
    "variant new-timestamp { no-change, now, timestamp(" time ") }" \
    "record directory-entry { type: descriptor-type, name: string }" \
    "enum advice { normal, sequential, random, will-need, dont-need, no-reuse }" \
    "record metadata-hash-value { lower: u64, upper: u64 }" \
    "resource descriptor;"

#define ON_FILE(...) METHOD(wasi_file_type, __VA_ARGS__)
#define GIVES(type) " -> result<" type ", error-code>"
#define PATH "path-flags: path-flags, path: string"
#define TIMES "data-access-timestamp: new-timestamp, data-modification-timestamp: new-timestamp"
#define NEW_PATH "new-descriptor: borrow<descriptor>, new-path: string"

#define COMMON_METHODS(func) \
    {"[method]descriptor.advise", func "(offset: filesize, length: filesize, advice: advice)" GIVES("_"), \
     ON_FILE(advise)}, \
    {"[method]descriptor.sync", func "()" GIVES("_"), synchronize}, \
    {"[method]descriptor.sync-data", func "()" GIVES("_"), synchronize}, \
    {"[method]descriptor.get-flags", func "()" GIVES("descriptor-flags"), ON_FILE(get_flags)}, \
    {"[method]descriptor.get-type", func "()" GIVES("descriptor-type"), ON_FILE(get_type)}, \
    {"[method]descriptor.set-size", func "(size: filesize)" GIVES("_"), ON_FILE(set_size)}, \
    {"[method]descriptor.set-times", func "(" TIMES ")" GIVES("_"), ON_FILE(set_times, OF_SELF)}, \
    {"[method]descriptor.set-times-at", func "(" PATH "," TIMES ")" GIVES("_"), ON_FILE(set_times, AT_PATH)}, \
    {"[method]descriptor.stat", func "()" GIVES("descriptor-stat"), ON_FILE(get_status, OF_SELF)}, \
    {"[method]descriptor.stat-at", func "(" PATH ")" GIVES("descriptor-stat"), ON_FILE(get_status, AT_PATH)}, \
    {"[method]descriptor.metadata-hash", func "()" GIVES("metadata-hash-value"), ON_FILE(get_hash, OF_SELF)}, \
    {"[method]descriptor.metadata-hash-at", func "(" PATH ")" GIVES("metadata-hash-value"), \
     ON_FILE(get_hash, AT_PATH)}, \
    {"[method]descriptor.is-same-object", func "(other: borrow<descriptor>) -> bool", ON_FILE(is_same)}, \
    {"[method]descriptor.open-at", \
     func "(" PATH ", open-flags: open-flags, flags: descriptor-flags)" GIVES("descriptor"), ON_FILE(open_at)}, \
    {"[method]descriptor.readlink-at", func "(path: string)" GIVES("string"), ON_FILE(read_link)}, \
    {"[method]descriptor.create-directory-at", func "(path: string)" GIVES("_"), \
     ON_FILE(change_name, MAKE_DIRECTORY)}, \
    {"[method]descriptor.remove-directory-at", func "(path: string)" GIVES("_"), \
     ON_FILE(change_name, REMOVE_DIRECTORY)}, \
    {"[method]descriptor.unlink-file-at", func "(path: string)" GIVES("_"), ON_FILE(change_name, UNLINK)}, \
    {"[method]descriptor.symlink-at", func "(old-path: string, new-path: string)" GIVES("_"), \
     ON_FILE(change_name, SYMLINK)}, \
    {"[method]descriptor.rename-at", func "(old-path: string," NEW_PATH ")" GIVES("_"), \
     ON_FILE(change_name, RENAME)}, \
    {"[method]descriptor.link-at", func "(old-path-flags: path-flags, old-path: string," NEW_PATH ")" GIVES("_"), \
     ON_FILE(change_name, LINK)}
/* clang-format on */

#define PREOPENS(version)                                                                                     \
    SMALL_INTERFACE("wasi:filesystem/preopens" version, "use wasi:filesystem/types" version ".{descriptor};", \
                    {"get-directories", "func() -> list<tuple<descriptor, string>>", get_directories})

const struct host_interface preopens_v2 = PREOPENS(V2);
const struct host_interface preopens_v3 = PREOPENS(V3);

/* ---- 0.2 */

static const struct interface_function functions_v2[] = {
    COMMON_METHODS("func"),
    {"[method]descriptor.read-via-stream", "func(offset: filesize)" GIVES("input-stream"),
     ON_FILE(file_open_stream, ACCESS_READ)},
    {"[method]descriptor.write-via-stream", "func(offset: filesize)" GIVES("output-stream"),
     ON_FILE(file_open_stream, ACCESS_WRITE)},
    {"[method]descriptor.append-via-stream", "func()" GIVES("output-stream"), ON_FILE(file_open_stream, ACCESS_APPEND)},
    {"[method]descriptor.read-directory", "func()" GIVES("directory-entry-stream"),
     ON_FILE(file_open_stream, ACCESS_LIST)},
    {"[method]descriptor.read", "func(length: filesize, offset: filesize)" GIVES("tuple<list<u8>, bool>"),
     ON_FILE(file_read_at)},
    {"[method]descriptor.write", "func(buffer: list<u8>, offset: filesize)" GIVES("filesize"), ON_FILE(file_write_at)},
    {"[method]directory-entry-stream.read-directory-entry", "func()" GIVES("option<directory-entry>"),
     ON_FILE(file_next_entry)},
    {"filesystem-error-code", "func(err: borrow<error>) -> option<error-code>", error_code_of},
};

const struct host_interface filesystem_v2 =
    HOST_INTERFACE("wasi:filesystem/types" V2,
                   "use wasi:io/streams" V2 ".{input-stream, output-stream, error};"
                   "use wasi:clocks/wall-clock" V2 ".{datetime};"
                   "enum descriptor-type { unknown, " FILE_KINDS " }"
                   "enum error-code { access, would-block, " LATER_ERRORS " }"
                   "resource directory-entry-stream;" COMMON_TYPES("datetime"),
                   functions_v2);

/* ---- 0.3 */

#define OUTCOME "future<result<_, error-code>>"

static const struct interface_function functions_v3[] = {
    COMMON_METHODS("async func"),
    {"[method]descriptor.read-via-stream", "func(offset: filesize) -> tuple<stream<u8>, " OUTCOME ">",
     ON_FILE(file_start_pump, ACCESS_READ)},
    {"[method]descriptor.write-via-stream", "func(data: stream<u8>, offset: filesize) -> " OUTCOME,
     ON_FILE(file_start_pump, ACCESS_WRITE)},
    {"[method]descriptor.append-via-stream", "func(data: stream<u8>) -> " OUTCOME,
     ON_FILE(file_start_pump, ACCESS_APPEND)},
    {"[method]descriptor.read-directory", "func() -> tuple<stream<directory-entry>, " OUTCOME ">",
     ON_FILE(file_start_pump, ACCESS_LIST)},
};

const struct host_interface filesystem_v3 =
    HOST_INTERFACE("wasi:filesystem/types" V3,
                   "use wasi:clocks/system-clock" V3 ".{instant};"
                   "variant descriptor-type { " FILE_KINDS ", other(option<string>) }"
                   "variant error-code { access, " LATER_ERRORS ", other(option<string>) }" COMMON_TYPES("instant"),
                   functions_v3);
