/* Failures of any size fit in the trailers that stock clients accept. */
#include "daemon/rpc/trailers.h"
#include "proto/google/rpc/status.pb-c.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stdlib.h>

#include <cmocka.h>

/* gRPC counts each field's name, and 32 bytes more. A response without a message has six fields. */
enum { OTHER_BYTES = 400, ROUNDS = 2000, LONGEST_OUTPUT = 1 << 15, MOST_FRAMES = 200 };

static size_t any_size(unsigned *seed, size_t most)
{
    size_t size = rand_r(seed) % most;
    return size >> rand_r(seed) % 12;
}

static void check_stdout(const struct trailers *trailers, ProtobufCBinaryData whole)
{
    struct buffer packed = {0};
    assert_true(grpc_base64_decode(&packed, buffer_bytes(&trailers->details)));
    Google__Rpc__Status *status = google__rpc__status__unpack(NULL, packed.size, packed.data);
    assert_int_equal(status->n_details, 1);
    Tenure__V1__Fault *fault =
        tenure__v1__fault__unpack(NULL, status->details[0]->value.len, status->details[0]->value.data);
    assert_int_equal(fault->stdout.len + fault->stdout_omitted, whole.len);
    assert_memory_equal(fault->stdout.data, whole.data, fault->stdout.len);
    tenure__v1__fault__free_unpacked(fault, NULL);
    google__rpc__status__free_unpacked(status, NULL);
    buffer_free(&packed);
}

static void any_failure_fits_and_accounts_for_all_of_stdout(void **state)
{
    (void)state;
    static uint8_t noise[LONGEST_OUTPUT];
    unsigned seed = 1;
    Tenure__V1__Frame frame = TENURE__V1__FRAME__INIT, *frames[MOST_FRAMES];
    frame.function = "a function with a name of some length";
    for (size_t i = 0; i < MOST_FRAMES; i++)
        frames[i] = &frame;
    for (size_t i = 0; i < sizeof noise; i++)
        noise[i] = (uint8_t)rand_r(&seed);
    for (int round = 0; round < ROUNDS; round++) {
        char message[FAULT_MESSAGE_SIZE] = "";
        memset(message, round % 2 ? '%' : 'a', any_size(&seed, sizeof message));
        Tenure__V1__Fault details = TENURE__V1__FAULT__INIT;
        details.kind = "exit";
        details.stdout = (ProtobufCBinaryData){any_size(&seed, sizeof noise), noise};
        details.stderr = (ProtobufCBinaryData){any_size(&seed, sizeof noise), noise};
        details.backtrace = frames;
        details.n_backtrace = any_size(&seed, MOST_FRAMES);
        struct trailers trailers = {0};
        trailers_set_failure(&trailers, GRPC_ABORTED, message, &details);
        assert_in_range(trailers.message.size + trailers.details.size, 1, 8 * KIB - OTHER_BYTES);
        check_stdout(&trailers, details.stdout);
        trailers_free(&trailers);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(any_failure_fits_and_accounts_for_all_of_stdout)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
