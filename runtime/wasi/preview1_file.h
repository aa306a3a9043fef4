/* What preview 1's functions on files share: rights, errors and metadata. */
#pragma once

#include "runtime/wasi/files.h"
#include "runtime/wasi/preview1_abi.h"

int32_t preview1_error(enum fs_error error);

uint64_t preview1_rights(const struct wasi_file *file);
/* Those that what it opens may have. */
uint64_t preview1_inherited_rights(const struct wasi_file *file);

/* Finds an open file or directory that has all of `rights`, and readies the file system as wasi_files does. A standard
 * stream gives `error_for_pipe`. */
int32_t preview1_find_file(struct tenure_call *call, uint32_t fd, uint64_t rights, enum wasi_errno error_for_pipe,
                           struct wasi_file **file);

uint8_t preview1_filetype(enum file_kind kind);
int32_t preview1_store_filestat(struct tenure_call *call, const struct fs_node *node, uint32_t result);
int32_t preview1_set_times(struct filesystem *fs, struct fs_node *node, uint64_t accessed, uint64_t modified,
                           uint32_t flags);
