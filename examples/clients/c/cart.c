/* Uploads examples/demo/cart.wat, and adds an item to a durable cart, through the C client library.
 *
 *     cc cart.c $(pkg-config --cflags --libs tenure) -o cart
 *     ./cart ../../demo/cart.wat alice order-1 450
 *
 * The cart is made on first use. An order counts once however often it is sent, so it is safe to repeat after any
 * failure.
 *
 * TENURE_ADDR, TENURE_TENANT and TENURE_TOKEN work as they do for vmctl. */
#include <stdio.h>
#include <stdlib.h>
#include <tenure/client.h>

enum { TIMEOUT_MS = 30000, PIECE_SIZE = 65536 };

/* In pieces, so that a module of any size takes little memory. */
static bool upload(struct tenure_client *client, FILE *file, struct tenure_status *status)
{
    struct tenure_stream *stream = tenure_stream_open(client, "CompileStream", TIMEOUT_MS, status);
    if (!stream)
        return false;
    uint8_t piece[PIECE_SIZE];
    Tenure__V1__CompileRequest request = TENURE__V1__COMPILE_REQUEST__INIT;
    request.name = "cart";
    request.source.data = piece;
    while (tenure_stream_wait(stream, -1) == TENURE_READY_TO_SEND) {
        request.source.len = fread(piece, 1, sizeof piece, file);
        tenure_stream_send(stream, &request.base);
        if (request.source.len < sizeof piece)
            tenure_stream_end_requests(stream);
    }
    for (void *reply; (reply = tenure_stream_receive(stream));)
        tenure_free(reply);
    return tenure_stream_close(stream, status);
}

static bool add(struct tenure_client *client, char *customer, char *order, int32_t cents, struct tenure_status *status)
{
    Tenure__V1__Value argument = TENURE__V1__VALUE__INIT, *arguments[] = {&argument};
    argument.kind_case = TENURE__V1__VALUE__KIND_I32;
    argument.i32 = cents;
    Tenure__V1__ExecuteRequest request = TENURE__V1__EXECUTE_REQUEST__INIT;
    request.module = "cart";
    request.instance = customer;
    request.idempotency_key = order;
    request.function = "add";
    request.args = arguments;
    request.n_args = 1;
    Tenure__V1__ExecuteResponse *reply = tenure_call(client, "Execute", &request.base, TIMEOUT_MS, status);
    for (size_t i = 0; reply && i < reply->n_results; i++)
        printf("%d cents\n", reply->results[i]->i32);
    tenure_free(reply);
    return status->code == 0;
}

int main(int argc, char **argv)
{
    if (argc != 5) {
        fputs("Usage: cart MODULE CUSTOMER ORDER CENTS\n", stderr);
        return 2;
    }
    FILE *file = fopen(argv[1], "rb");
    if (!file) {
        perror(argv[1]);
        return 1;
    }
    struct tenure_options options = {
        .address = getenv("TENURE_ADDR"), .tenant = getenv("TENURE_TENANT"), .token = getenv("TENURE_TOKEN")};
    struct tenure_status status = {0};
    struct tenure_client *client = tenure_connect(&options, &status);
    int32_t cents = (int32_t)strtol(argv[4], NULL, 10);
    bool has_succeeded = client && upload(client, file, &status) && add(client, argv[2], argv[3], cents, &status);
    if (!has_succeeded)
        fprintf(stderr, "%s: %s\n", tenure_status_name(&status), status.message);
    tenure_status_clear(&status);
    tenure_disconnect(client);
    fclose(file);
    return has_succeeded ? 0 : 1;
}
