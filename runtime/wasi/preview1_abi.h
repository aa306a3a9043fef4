/* The constants and records of WASI preview 1, and what the files that implement it share. */
#pragma once

#include "runtime/native/host.h"
#include "runtime/wasi/clock.h"

enum wasi_errno {
    WASI_SUCCESS = 0,
    WASI_EAGAIN = 6,
    WASI_EBADF = 8,
    WASI_EFAULT = 21,
    WASI_EINTR = 27,
    WASI_EINVAL = 28,
    WASI_EIO = 29,
    WASI_ENOSYS = 52,
    WASI_ENOTDIR = 54,
    WASI_ENOTSOCK = 57,
    WASI_ENOTSUP = 58,
    WASI_ESPIPE = 70,
};

enum wasi_clock_id { WASI_REALTIME, WASI_MONOTONIC, WASI_PROCESS_CPUTIME, WASI_THREAD_CPUTIME, WASI_CLOCK_COUNT };
enum wasi_event_type { WASI_EVENT_CLOCK, WASI_EVENT_READ, WASI_EVENT_WRITE };

enum { WASI_UNKNOWN_FILE = 0, WASI_CHARACTER_DEVICE = 2 };
enum { WASI_FLAG_APPEND = 1, WASI_FLAG_NONBLOCK = 4 };
enum { WASI_CLOCK_ABSOLUTE = 1, WASI_EVENT_HANGUP = 1 };
enum {
    WASI_RIGHT_READ = 1 << 1,
    WASI_RIGHT_SET_FLAGS = 1 << 3,
    WASI_RIGHT_WRITE = 1 << 6,
    WASI_RIGHT_FILESTAT_GET = 1 << 21,
    WASI_RIGHT_POLL = 1 << 27,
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

/* Copies to the guest, or gives WASI_EFAULT. */
static inline int32_t preview1_store(struct tenure_call *call, uint32_t address, const void *value, size_t size)
{
    uint8_t *to = host_memory(call, address, size);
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

int32_t preview1_fd_read(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint32_t result);
int32_t preview1_fd_write(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint32_t result);
int32_t preview1_fd_close(struct tenure_call *call, uint32_t fd);
int32_t preview1_fd_fdstat_get(struct tenure_call *call, uint32_t fd, uint32_t result);
int32_t preview1_fd_fdstat_set_flags(struct tenure_call *call, uint32_t fd, uint32_t flags);
int32_t preview1_fd_filestat_get(struct tenure_call *call, uint32_t fd, uint32_t result);
int32_t preview1_poll_oneoff(struct tenure_call *call, uint32_t subscriptions, uint32_t events, uint32_t count,
                             uint32_t result);
