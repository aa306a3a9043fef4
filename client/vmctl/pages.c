/* Joins pages by their descriptors, so that no command knows about paging. */
#include "client/vmctl/pages.h"

#include "client/vmctl/members.h"

#include <stdlib.h>

/* Keeps each of the daemon's turns short, and a page of tenants with their statistics at about a megabyte. */
enum { PAGE_SIZE = 500 };

/* Moves the items of a repeated field to the end of those in `whole`. Returns false if memory is short. */
static bool move_items(ProtobufCMessage *whole, ProtobufCMessage *page, const ProtobufCFieldDescriptor *field)
{
    assert(field->type == PROTOBUF_C_TYPE_MESSAGE);
    size_t *count = member_at(whole, field->quantifier_offset), *more = member_at(page, field->quantifier_offset);
    void ***items = member_at(whole, field->offset), ***added = member_at(page, field->offset);
    if (!*more)
        return true;
    void **grown = reallocarray(*items, *count + *more, sizeof *grown);
    if (!grown)
        return false;
    memcpy(grown + *count, *added, *more * sizeof *grown);
    *items = grown;
    *count += *more;
    *more = 0;
    return true;
}

/* Leaves `whole` with the page's token. Its other single fields stay as the first page gave them. */
static bool append_page(ProtobufCMessage *whole, ProtobufCMessage *page)
{
    char **ours = member_named(whole, "next_page_token"), **theirs = member_named(page, "next_page_token");
    char *spent = *ours;
    *ours = *theirs;
    *theirs = spent;
    for (unsigned i = 0; i < whole->descriptor->n_fields; i++) {
        const ProtobufCFieldDescriptor *field = &whole->descriptor->fields[i];
        if (field->label == PROTOBUF_C_LABEL_REPEATED && !move_items(whole, page, field))
            return false;
    }
    return true;
}

void *pages_read_all(struct cli *cli, const char *method, ProtobufCMessage *request)
{
    *(uint32_t *)member_named(request, "page_size") = PAGE_SIZE;
    ProtobufCMessage *whole = cli_call(cli, method, request);
    char **token = member_named(request, "page_token"), **next_token = member_named(whole, "next_page_token");
    while (**next_token) {
        *token = *next_token;
        ProtobufCMessage *page = tenure_call(cli->client, method, request, cli->timeout_ms, &cli->status);
        *token = "";
        cli_check_status(cli);
        bool is_appended = append_page(whole, page);
        tenure_free(page);
        if (!is_appended)
            cli_fail(cli, "out of memory");
    }
    return whole;
}
