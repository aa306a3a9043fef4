/* What the two files of wasi:filesystem share. A descriptor is a wasi_file, and so is a stream or a listing on it. */
#pragma once

#include "runtime/wasi/files.h"
#include "runtime/world/face.h"

/* The bits of `descriptor-flags`. A file's `denied` has those that it lacks. */
enum descriptor_flags { DESCRIPTOR_READ = 1, DESCRIPTOR_WRITE = 2, DESCRIPTOR_MUTATE = 32, DESCRIPTOR_ALL = 63 };

/* Its case of `error-code`. */
const char *filesystem_error_name(enum fs_error error);
/* Its case of `descriptor-type`. */
struct component_value filesystem_kind_value(const struct component_type *type, enum file_kind kind);
/* A new handle to the node, or NO_HANDLE. */
uint32_t filesystem_open(struct host_call *call, struct fs_node *node, unsigned flags);

/* The methods that move a file's contents, or list a directory. */

enum file_access { ACCESS_READ, ACCESS_WRITE, ACCESS_APPEND, ACCESS_LIST };

/* Their variant is an enum file_access. */
struct component_value file_open_stream(struct host_call *call, void *self, const struct component_value *arguments);
struct component_value file_start_pump(struct host_call *call, void *self, const struct component_value *arguments);

struct component_value file_read_at(struct host_call *call, void *self, const struct component_value *arguments);
struct component_value file_write_at(struct host_call *call, void *self, const struct component_value *arguments);
struct component_value file_next_entry(struct host_call *call, void *self, const struct component_value *arguments);
