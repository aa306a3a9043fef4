/* The functions of preview 1 that its table finds in other files. */
#pragma once

#include "runtime/native/host.h"

/* preview1_io.c */
int32_t preview1_fd_read(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint32_t result);
int32_t preview1_fd_write(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint32_t result);
int32_t preview1_fd_pread(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint64_t offset,
                          uint32_t result);
int32_t preview1_fd_pwrite(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint64_t offset,
                           uint32_t result);

/* preview1_fd.c */
int32_t preview1_fd_close(struct tenure_call *call, uint32_t fd);
int32_t preview1_fd_renumber(struct tenure_call *call, uint32_t from, uint32_t to);
int32_t preview1_fd_fdstat_get(struct tenure_call *call, uint32_t fd, uint32_t result);
int32_t preview1_fd_fdstat_set_flags(struct tenure_call *call, uint32_t fd, uint32_t flags);
int32_t preview1_fd_fdstat_set_rights(struct tenure_call *call, uint32_t fd, uint64_t rights, uint64_t inherited);
int32_t preview1_fd_filestat_get(struct tenure_call *call, uint32_t fd, uint32_t result);
int32_t preview1_fd_filestat_set_size(struct tenure_call *call, uint32_t fd, uint64_t size);
int32_t preview1_fd_filestat_set_times(struct tenure_call *call, uint32_t fd, uint64_t accessed, uint64_t modified,
                                       uint32_t flags);
int32_t preview1_fd_allocate(struct tenure_call *call, uint32_t fd, uint64_t offset, uint64_t size);
int32_t preview1_fd_advise(struct tenure_call *call, uint32_t fd, uint64_t offset, uint64_t size, uint32_t advice);
int32_t preview1_fd_sync(struct tenure_call *call, uint32_t fd);
int32_t preview1_fd_datasync(struct tenure_call *call, uint32_t fd);
int32_t preview1_fd_seek(struct tenure_call *call, uint32_t fd, int64_t offset, uint32_t whence, uint32_t result);
int32_t preview1_fd_tell(struct tenure_call *call, uint32_t fd, uint32_t result);
int32_t preview1_fd_prestat_get(struct tenure_call *call, uint32_t fd, uint32_t result);
int32_t preview1_fd_prestat_dir_name(struct tenure_call *call, uint32_t fd, uint32_t address, uint32_t size);
int32_t preview1_fd_readdir(struct tenure_call *call, uint32_t fd, uint32_t address, uint32_t size, uint64_t cookie,
                            uint32_t result);

/* preview1_path.c */
int32_t preview1_path_open(struct tenure_call *call, uint32_t fd, uint32_t lookup_flags, uint32_t address,
                           uint32_t size, uint32_t open_flags, uint64_t rights, uint64_t inherited, uint32_t flags,
                           uint32_t result);
int32_t preview1_path_filestat_get(struct tenure_call *call, uint32_t fd, uint32_t lookup_flags, uint32_t address,
                                   uint32_t size, uint32_t result);
int32_t preview1_path_filestat_set_times(struct tenure_call *call, uint32_t fd, uint32_t lookup_flags, uint32_t address,
                                         uint32_t size, uint64_t accessed, uint64_t modified, uint32_t flags);
int32_t preview1_path_readlink(struct tenure_call *call, uint32_t fd, uint32_t address, uint32_t size, uint32_t to,
                               uint32_t room, uint32_t result);
int32_t preview1_path_create_directory(struct tenure_call *call, uint32_t fd, uint32_t address, uint32_t size);
int32_t preview1_path_remove_directory(struct tenure_call *call, uint32_t fd, uint32_t address, uint32_t size);
int32_t preview1_path_unlink_file(struct tenure_call *call, uint32_t fd, uint32_t address, uint32_t size);
int32_t preview1_path_symlink(struct tenure_call *call, uint32_t target_address, uint32_t target_size, uint32_t fd,
                              uint32_t address, uint32_t size);
int32_t preview1_path_link(struct tenure_call *call, uint32_t from_fd, uint32_t lookup_flags, uint32_t from_address,
                           uint32_t from_size, uint32_t to_fd, uint32_t to_address, uint32_t to_size);
int32_t preview1_path_rename(struct tenure_call *call, uint32_t from_fd, uint32_t from_address, uint32_t from_size,
                             uint32_t to_fd, uint32_t to_address, uint32_t to_size);

/* preview1_poll.c */
int32_t preview1_poll_oneoff(struct tenure_call *call, uint32_t subscriptions, uint32_t events, uint32_t count,
                             uint32_t result);
