/* wasi:random. The insecure functions are as good as the others. */
#include "runtime/wasi/random.h"

#include "runtime/world/face.h"
#include "runtime/world/interfaces.h"

/* 0.3 may return fewer bytes than were asked for, and 0.2 may not. */
#define MOST_BYTES_V3 MIB

static void fill(struct host_call *call, void *to, size_t size)
{
    face_block(call);
    bool is_filled = wasi_random_fill(call->thread, to, size);
    face_unblock(call);
    if (!is_filled && thread_check_interruption(call->thread))
        thread_fail(call->thread, FAULT_INTERNAL, "the kernel gave no random bytes");
}

static struct component_value random_list(struct host_call *call, size_t size)
{
    uint8_t *data = host_alloc(call, size);
    if (data)
        fill(call, data, size);
    return value_of_bytes((struct bytes){data, size});
}

static struct component_value exact_bytes(struct host_call *call, const struct component_value *arguments)
{
    return random_list(call, MIN(arguments[0].number, UINT32_MAX));
}

static struct component_value some_bytes(struct host_call *call, const struct component_value *arguments)
{
    return random_list(call, MIN(arguments[0].number, MOST_BYTES_V3));
}

static struct component_value number(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    uint64_t bits = 0;
    fill(call, &bits, sizeof bits);
    return value_of_number(bits);
}

static struct component_value seed(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    uint64_t *bits = face_wasi(call)->insecure_seed;
    if (!bits[0])
        fill(call, bits, 2 * sizeof *bits);
    return HOST_FIELDS(call, value_of_number(bits[0]), value_of_number(bits[1]));
}

#define BYTES_V2 "func(len: u64) -> list<u8>", exact_bytes
#define BYTES_V3 "func(max-len: u64) -> list<u8>", some_bytes
#define NUMBER "func() -> u64", number
#define SEED "func() -> tuple<u64, u64>", seed

const struct host_interface random_v2 =
    SMALL_INTERFACE("wasi:random/random" V2, "", {"get-random-bytes", BYTES_V2}, {"get-random-u64", NUMBER});
const struct host_interface random_v3 =
    SMALL_INTERFACE("wasi:random/random" V3, "", {"get-random-bytes", BYTES_V3}, {"get-random-u64", NUMBER});

const struct host_interface insecure_v2 = SMALL_INTERFACE(
    "wasi:random/insecure" V2, "", {"get-insecure-random-bytes", BYTES_V2}, {"get-insecure-random-u64", NUMBER});
const struct host_interface insecure_v3 = SMALL_INTERFACE(
    "wasi:random/insecure" V3, "", {"get-insecure-random-bytes", BYTES_V3}, {"get-insecure-random-u64", NUMBER});

const struct host_interface insecure_seed_v2 =
    SMALL_INTERFACE("wasi:random/insecure-seed" V2, "", {"insecure-seed", SEED});
const struct host_interface insecure_seed_v3 =
    SMALL_INTERFACE("wasi:random/insecure-seed" V3, "", {"get-insecure-seed", SEED});
