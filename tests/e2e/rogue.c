/* A plug-in that does what a worker must not, so that tests can see the sandbox and the daemon hold. */
#include "proto/worker.h"
#include "runtime/native/tenure/native.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

enum { NOISE_SIZE = 4096, MOST_DESCRIPTORS = 64, NAP_NS = 100 * 1000 * 1000 };

static int to_daemon = -1;

/* Above the standard streams, the worker's only socket is the one to the daemon. */
static const char *find_socket(void)
{
    for (int fd = STDERR_FILENO + 1, type; fd < MOST_DESCRIPTORS; fd++)
        if (getsockopt(fd, SOL_SOCKET, SO_TYPE, &type, &(socklen_t){sizeof type}) == 0)
            to_daemon = fd;
    return to_daemon < 0 ? "the worker has no socket" : NULL;
}

static int32_t open_file(tenure_call *call)
{
    (void)call;
    return open("/dev/null", O_RDONLY) < 0 ? errno : 0;
}

static int32_t open_socket(tenure_call *call)
{
    (void)call;
    return socket(AF_UNIX, SOCK_STREAM, 0) < 0 ? errno : 0;
}

static void send_bytes(tenure_call *call, const void *data, size_t size)
{
    if (write(to_daemon, data, size) < 0)
        tenure_trap(call, "cannot write to the daemon");
}

static void fill_with_noise(uint8_t *data, size_t size, unsigned seed)
{
    for (size_t i = 0; i < size; i++)
        data[i] = (uint8_t)rand_r(&seed);
}

static void send_noise(tenure_call *call, int32_t seed)
{
    uint8_t noise[NOISE_SIZE];
    fill_with_noise(noise, sizeof noise, seed);
    send_bytes(call, noise, sizeof noise);
}

/* Well framed, and about a request that was never made. */
static void send_message(tenure_call *call, int32_t type, int32_t seed)
{
    struct {
        struct worker_header header;
        uint8_t body[NOISE_SIZE];
    } message = {.header = {NOISE_SIZE, type, .request = seed, .subject = seed}};
    fill_with_noise(message.body, sizeof message.body, seed);
    send_bytes(call, &message, sizeof message);
}

static void hang(tenure_call *call)
{
    (void)call;
    for (;;)
        sleep(1);
}

static void nap(tenure_call *call)
{
    (void)call;
    nanosleep(&(struct timespec){.tv_nsec = NAP_NS}, NULL);
}

static void crash(tenure_call *call)
{
    (void)call;
    abort();
}

static const struct tenure_function functions[] = {
    TENURE_FUNCTION("rogue", "open_file", ":i", open_file, 0),
    TENURE_FUNCTION("rogue", "open_socket", ":i", open_socket, 0),
    TENURE_FUNCTION("rogue", "send_noise", "i:", send_noise, 0),
    TENURE_FUNCTION("rogue", "send_message", "ii:", send_message, 0),
    TENURE_FUNCTION("rogue", "hang", ":", hang, 0),
    TENURE_FUNCTION("rogue", "nap", ":", nap, 0),
    TENURE_FUNCTION("rogue", "crash", ":", crash, 0),
};

TENURE_PLUGIN(functions, find_socket);
