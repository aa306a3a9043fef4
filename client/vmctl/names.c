/* Reads the names out of any list, by its descriptor. */
#include "client/vmctl/names.h"

#include "client/vmctl/members.h"
#include "config/name.h"
#include "proto/message.h"

enum { MOST_NAMES = 1000, PATIENCE_MS = 2000 };

/* The first field of each reply holds the items, and each item has a `name`. */
static const struct list {
    const char *kind, *method;
    const ProtobufCMessageDescriptor *request;
} lists[] = {
    {"tenant", "ListTenants", &tenure__v1__list_tenants_request__descriptor},
    {"module", "ListModules", &tenure__v1__list_modules_request__descriptor},
    {"instance", "ListInstances", &tenure__v1__list_instances_request__descriptor},
    {"bucket", "ListBuckets", &tenure__v1__list_buckets_request__descriptor},
    {"variable", "ListVariables", &tenure__v1__list_variables_request__descriptor},
};

/* NULL unless one page holds it all: from a part of a list, the shell could pick the wrong name. */
static ProtobufCMessage *read_whole(struct cli *cli, const struct list *list)
{
    ProtobufCMessage *request = message_new(&cli->arena, list->request);
    uint32_t *page_size = member_named(request, "page_size");
    if (page_size)
        *page_size = MOST_NAMES;
    cli->timeout_ms = PATIENCE_MS;
    ProtobufCMessage *reply = cli_try_call(cli, list->method, request);
    char **next_token = reply ? member_named(reply, "next_page_token") : NULL;
    return next_token && **next_token ? NULL : reply;
}

static word_list names_in(struct cli *cli, ProtobufCMessage *reply)
{
    const ProtobufCFieldDescriptor *field = &reply->descriptor->fields[0];
    ProtobufCMessage **items = *(ProtobufCMessage ***)member_at(reply, field->offset);
    word_list names = {0};
    for (size_t i = 0; i < *(size_t *)member_at(reply, field->quantifier_offset); i++) {
        /* A guest can give a bucket any name, and bash would put it on the command line unquoted. */
        char *name = *(char **)member_named(items[i], "name");
        if (name_is_valid(name))
            VECTOR_PUSH(&cli->arena, &names, name);
    }
    return names;
}

word_list names_list(struct cli *cli, const char *kind)
{
    ProtobufCMessage *reply = NULL;
    for (const struct list *list = lists; list < lists + COUNT_OF(lists); list++)
        if (strcasecmp(list->kind, kind) == 0)
            reply = read_whole(cli, list);
    return reply ? names_in(cli, reply) : (word_list){0};
}
