/* A wire's own buffer, followed by a queue of loans. */
#include "daemon/supervisor/outbox.h"

#define SLICE (128 * KIB)

void outbox_init(struct outbox *outbox, struct wire *wire)
{
    *outbox = (struct outbox){.wire = wire};
    list_init(&outbox->loans);
}

static struct loan *last_loan(const struct outbox *outbox)
{
    return list_is_empty(&outbox->loans) ? NULL : CONTAINER_OF(outbox->loans.previous, struct loan, link);
}

struct buffer *outbox_tail(struct outbox *outbox)
{
    struct loan *last = last_loan(outbox);
    wire_flush_soon(outbox->wire);
    return last ? &last->behind : &outbox->wire->out;
}

void outbox_lend(struct outbox *outbox, struct loan *loan, struct bytes bytes, void *memory)
{
    const struct loan *last = last_loan(outbox);
    *loan = (struct loan){.rest = bytes, .memory = memory};
    if (!bytes.size) {
        budget_free(memory);
        return;
    }
    outbox->sealed += last ? last->behind.size : 0;
    list_append(&outbox->loans, &loan->link);
    wire_flush_soon(outbox->wire);
}

static void give_back(struct outbox *outbox, struct loan *loan)
{
    outbox->sealed -= loan != last_loan(outbox) ? loan->behind.size : 0;
    list_remove(&loan->link);
    buffer_free(&loan->behind);
    budget_free(loan->memory);
    loan->rest.size = 0;
}

void outbox_refill(struct outbox *outbox)
{
    struct loan *loan = LIST_FRONT(&outbox->loans, struct loan, link);
    struct buffer *out = &outbox->wire->out;
    if (!loan)
        return;
    size_t size = MIN(loan->rest.size, SLICE);
    buffer_append(out, loan->rest.data, size);
    loan->rest = (struct bytes){loan->rest.data + size, loan->rest.size - size};
    if (loan->rest.size)
        return;
    buffer_append(out, loan->behind.data, loan->behind.size);
    out->failed |= loan->behind.failed;
    give_back(outbox, loan);
}

size_t outbox_backlog(const struct outbox *outbox)
{
    const struct loan *last = last_loan(outbox);
    return wire_backlog(outbox->wire) + outbox->sealed + (last ? last->behind.size : 0);
}

void outbox_clear(struct outbox *outbox)
{
    LIST_EACH(loan, &outbox->loans, struct loan, link)
        give_back(outbox, loan);
}
