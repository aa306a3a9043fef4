/* A wasi:http handler that is nearly all data, so that a request costs little but its fresh instance. It reads some
 * pages of 24 MiB and writes a few. The status is 500 if it sees what an earlier request wrote. */
#include <stdint.h>

#define HTTP(name) __attribute__((import_module("wasi:http/types@0.2.10"), import_name(name)))

HTTP("[constructor]fields") int fields_new(void);
HTTP("[constructor]outgoing-response") int response_new(int headers);
HTTP("[method]outgoing-response.set-status-code") int response_set_status(int response, int code);
HTTP("[static]response-outparam.set") void respond(int, int, int, int, int64_t, int, int, int, int);
__attribute__((export_name("wasi:http/incoming-handler@0.2.10#handle"))) void handle(int request, int out);

enum { PAGE_SIZE = 4096, PAGES = 6144, PAGES_READ = 64, READS_PER_WRITE = 4 };

static volatile uint8_t pages[PAGES][PAGE_SIZE] = {[0 ... PAGES - 1] = {1}};

void handle(int request, int out)
{
    (void)request;
    int sum = 0;
    for (int i = 0; i < PAGES_READ; i++) {
        volatile uint8_t *page = pages[i * (PAGES / PAGES_READ)];
        sum += *page;
        if (i % READS_PER_WRITE == 0)
            *page = 2;
    }
    int response = response_new(fields_new());
    response_set_status(response, sum == PAGES_READ ? 200 : 500);
    respond(out, 0, response, 0, 0, 0, 0, 0, 0);
}
