/* The constants and records of WASI preview 1, and what the files that implement it share. */
#pragma once

#include "runtime/native/wasi.h"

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

enum wasi_clock { WASI_REALTIME, WASI_MONOTONIC, WASI_PROCESS_CPUTIME, WASI_THREAD_CPUTIME, WASI_CLOCK_COUNT };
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

/* A call's context, or one whose pipes are all closed. */
struct wasi *wasi_of(struct tenure_call *call);
/* Copies to the guest, or gives WASI_EFAULT. */
int32_t wasi_store(struct tenure_call *call, uint32_t address, const void *value, size_t size);

int64_t wasi_clock_read(const struct wasi *wasi, enum wasi_clock clock);

static inline bool wasi_is_open(const struct wasi *wasi, uint32_t fd)
{
    return fd < WASI_STREAM_COUNT && !wasi->closed[fd];
}

static inline bool wasi_can_read(const struct wasi *wasi, uint32_t fd)
{
    return fd == WASI_STDIN && wasi_is_open(wasi, fd);
}

static inline bool wasi_can_write(const struct wasi *wasi, uint32_t fd)
{
    return fd != WASI_STDIN && wasi_is_open(wasi, fd);
}

int32_t wasi_fd_read(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint32_t result);
int32_t wasi_fd_write(struct tenure_call *call, uint32_t fd, uint32_t vectors, uint32_t count, uint32_t result);
int32_t wasi_fd_close(struct tenure_call *call, uint32_t fd);
int32_t wasi_fd_fdstat_get(struct tenure_call *call, uint32_t fd, uint32_t result);
int32_t wasi_fd_fdstat_set_flags(struct tenure_call *call, uint32_t fd, uint32_t flags);
int32_t wasi_fd_filestat_get(struct tenure_call *call, uint32_t fd, uint32_t result);
int32_t wasi_poll_oneoff(struct tenure_call *call, uint32_t subscriptions, uint32_t events, uint32_t count,
                         uint32_t result);
