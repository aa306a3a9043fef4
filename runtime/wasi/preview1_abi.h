/* The constants and records of WASI preview 1. */
#pragma once

#include "runtime/native/host.h"
#include "runtime/vm.h"
#include "runtime/wasi/clock.h"

enum wasi_errno {
    WASI_SUCCESS = 0,
    WASI_EAGAIN = 6,
    WASI_EBADF = 8,
    WASI_EBUSY = 10,
    WASI_EEXIST = 20,
    WASI_EFAULT = 21,
    WASI_EFBIG = 22,
    WASI_EILSEQ = 25,
    WASI_EINTR = 27,
    WASI_EINVAL = 28,
    WASI_EIO = 29,
    WASI_EISDIR = 31,
    WASI_ELOOP = 32,
    WASI_ENAMETOOLONG = 37,
    WASI_ENOENT = 44,
    WASI_ENOMEM = 48,
    WASI_ENOSPC = 51,
    WASI_ENOSYS = 52,
    WASI_ENOTDIR = 54,
    WASI_ENOTEMPTY = 55,
    WASI_ENOTSOCK = 57,
    WASI_ENOTSUP = 58,
    WASI_EPERM = 63,
    WASI_EROFS = 69,
    WASI_ESPIPE = 70,
    WASI_ENOTCAPABLE = 76,
};

enum wasi_clock_id { WASI_REALTIME, WASI_MONOTONIC, WASI_PROCESS_CPUTIME, WASI_THREAD_CPUTIME, WASI_CLOCK_COUNT };
enum wasi_event_type { WASI_EVENT_CLOCK, WASI_EVENT_READ, WASI_EVENT_WRITE };

enum wasi_whence { WASI_FROM_START, WASI_FROM_POSITION, WASI_FROM_END };

enum { WASI_UNKNOWN_FILE = 0, WASI_CHARACTER_DEVICE = 2, WASI_DIRECTORY = 3, WASI_REGULAR_FILE = 4, WASI_SYMLINK = 7 };
enum { WASI_FLAG_APPEND = 1, WASI_FLAG_NONBLOCK = 4, WASI_ALL_FLAGS = 31 };
enum { WASI_OPEN_CREATE = 1, WASI_OPEN_DIRECTORY = 2, WASI_OPEN_EXCLUSIVE = 4, WASI_OPEN_TRUNCATE = 8 };
enum { WASI_TIME_SET = 1, WASI_TIME_NOW = 2 }; /* For the time of access. The next two bits are for modification. */
enum { WASI_FOLLOW_LINK = 1, WASI_LAST_ADVICE = 5 };
enum { WASI_CLOCK_ABSOLUTE = 1, WASI_EVENT_HANGUP = 1 };

enum {
    WASI_RIGHT_DATASYNC = 1 << 0,
    WASI_RIGHT_READ = 1 << 1,
    WASI_RIGHT_SEEK = 1 << 2,
    WASI_RIGHT_SET_FLAGS = 1 << 3,
    WASI_RIGHT_SYNC = 1 << 4,
    WASI_RIGHT_TELL = 1 << 5,
    WASI_RIGHT_WRITE = 1 << 6,
    WASI_RIGHT_ADVISE = 1 << 7,
    WASI_RIGHT_ALLOCATE = 1 << 8,
    WASI_RIGHT_CREATE_DIRECTORY = 1 << 9,
    WASI_RIGHT_CREATE_FILE = 1 << 10,
    WASI_RIGHT_LINK_SOURCE = 1 << 11,
    WASI_RIGHT_LINK_TARGET = 1 << 12,
    WASI_RIGHT_OPEN = 1 << 13,
    WASI_RIGHT_READDIR = 1 << 14,
    WASI_RIGHT_READLINK = 1 << 15,
    WASI_RIGHT_RENAME_SOURCE = 1 << 16,
    WASI_RIGHT_RENAME_TARGET = 1 << 17,
    WASI_RIGHT_PATH_FILESTAT_GET = 1 << 18,
    WASI_RIGHT_PATH_SET_SIZE = 1 << 19,
    WASI_RIGHT_PATH_SET_TIMES = 1 << 20,
    WASI_RIGHT_FILESTAT_GET = 1 << 21,
    WASI_RIGHT_SET_SIZE = 1 << 22,
    WASI_RIGHT_SET_TIMES = 1 << 23,
    WASI_RIGHT_SYMLINK = 1 << 24,
    WASI_RIGHT_REMOVE_DIRECTORY = 1 << 25,
    WASI_RIGHT_UNLINK = 1 << 26,
    WASI_RIGHT_POLL = 1 << 27,

    WASI_ALL_RIGHTS = (1 << 28) - 1,
    WASI_WRITING_RIGHTS = WASI_RIGHT_WRITE | WASI_RIGHT_ALLOCATE | WASI_RIGHT_SET_SIZE,
    WASI_FILE_ONLY_RIGHTS = WASI_RIGHT_READ | WASI_WRITING_RIGHTS | WASI_RIGHT_SEEK | WASI_RIGHT_TELL | WASI_RIGHT_POLL,
    WASI_DIRECTORY_ONLY_RIGHTS = (WASI_RIGHT_FILESTAT_GET - WASI_RIGHT_CREATE_DIRECTORY) /* All between the two. */ |
                                 WASI_RIGHT_SYMLINK | WASI_RIGHT_REMOVE_DIRECTORY | WASI_RIGHT_UNLINK,
};

struct wasi_iovec {
    uint32_t address, size;
};

struct wasi_fdstat {
    uint16_t filetype, flags;
    uint32_t padding;
    uint64_t rights, inherited_rights;
};

struct wasi_filestat {
    uint64_t device, inode, filetype, links, size, accessed, modified, changed;
};

struct wasi_prestat {
    uint32_t tag, name_size;
};

/* Its name follows it. */
struct wasi_dirent {
    uint64_t next, inode;
    uint32_t name_size, filetype;
};

struct wasi_subscription {
    uint64_t userdata;
    uint8_t type, padding[7];
    uint32_t subject; /* A clock or a descriptor. */
    uint64_t timeout, precision;
    uint16_t flags;
};

struct wasi_event {
    uint64_t userdata;
    uint16_t error;
    uint8_t type, padding[5];
    uint64_t size;
    uint16_t flags, more_padding[3];
};

static_assert(sizeof(struct wasi_fdstat) == 24 && sizeof(struct wasi_filestat) == 64, "as WASI lays them out");
static_assert(sizeof(struct wasi_subscription) == 48 && sizeof(struct wasi_event) == 32, "as WASI lays them out");

/* WASI's pointers are into the export "memory", which need not be the first. NULL if the bytes are not all there. */
static inline uint8_t *preview1_memory(struct tenure_call *call, uint32_t address, uint64_t size)
{
    return host_memory(call, vm_exported_memory(host_thread(call)), address, size);
}

/* Copies to the guest, or gives WASI_EFAULT. */
static inline int32_t preview1_store(struct tenure_call *call, uint32_t address, const void *value, size_t size)
{
    uint8_t *to = preview1_memory(call, address, size);
    if (!to)
        return WASI_EFAULT;
    memcpy(to, value, size);
    return WASI_SUCCESS;
}

/* For an id below WASI_CLOCK_COUNT. A guest has one thread, so the two CPU clocks are one. */
static inline enum wasi_clock preview1_clock(uint32_t id)
{
    return id == WASI_REALTIME ? WASI_WALL_CLOCK : id == WASI_MONOTONIC ? WASI_MONOTONIC_CLOCK : WASI_CPU_CLOCK;
}
