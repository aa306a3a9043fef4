/* gRPC's server reflection, answered from the descriptors that the build embeds. */
#include "daemon/rpc/reflection.h"

#include "proto/message.h"
#include "proto/outline.pb-c.h"

typedef Grpc__Reflection__V1__ServerReflectionRequest Request;
typedef Grpc__Reflection__V1__ServerReflectionResponse Response;
#define ASKS(what) GRPC__REFLECTION__V1__SERVER_REFLECTION_REQUEST__MESSAGE_REQUEST_##what
#define ANSWERS(what) GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__MESSAGE_RESPONSE_##what

#define MAX_BACKLOG MIB

static const uint8_t descriptor_set[] = {
#include "proto/descriptors.inc"
};

/* Answering one question, under arena_run. */
struct query {
    struct arena arena;
    const Request *request;
    Response response;
    Outline__Set *set;
    Outline__File **files;
};

static void *allocate(void *arena, size_t size)
{
    return arena_alloc(arena, size);
}

static void keep(void *arena, void *memory)
{
    (void)arena, (void)memory;
}

static void read_outline(struct query *query)
{
    ProtobufCAllocator allocator = {allocate, keep, &query->arena};
    Outline__Set *set = query->set = outline__set__unpack(&allocator, sizeof descriptor_set, descriptor_set);
    query->files = ARENA_ARRAY(&query->arena, Outline__File *, set->n_files);
    for (size_t i = 0; i < set->n_files; i++)
        query->files[i] = outline__file__unpack(&allocator, set->files[i].len, set->files[i].data);
}

/* What follows `name` and its dot in `symbol`, or NULL if it does not start so. */
static const char *inside(const char *symbol, const char *name)
{
    size_t length = strlen(name);
    if (strncmp(symbol, name, length) != 0 || (symbol[length] && symbol[length] != '.'))
        return NULL;
    return symbol + length + (symbol[length] == '.');
}

static bool has_member(Outline__Member **members, size_t count, const char *name)
{
    for (size_t i = 0; i < count; i++) {
        if (strcmp(members[i]->name, name) == 0)
            return true;
    }
    return false;
}

static bool messages_define(Outline__Message **messages, size_t count, const char *symbol)
{
    for (size_t i = 0; i < count; i++) {
        const Outline__Message *message = messages[i];
        const char *rest = inside(symbol, message->name);
        if (rest)
            return !*rest || has_member(message->fields, message->n_fields, rest) ||
                   has_member(message->enums, message->n_enums, rest) ||
                   messages_define(message->messages, message->n_messages, rest);
    }
    return false;
}

static bool defines(const Outline__File *file, const char *symbol)
{
    symbol = inside(symbol, file->package);
    for (size_t i = 0; symbol && i < file->n_services; i++) {
        const Outline__Service *service = file->services[i];
        const char *method = inside(symbol, service->name);
        if (method)
            return !*method || has_member(service->methods, service->n_methods, method);
    }
    return symbol && messages_define(file->messages, file->n_messages, symbol);
}

static bool is_named(const Outline__File *file, const char *name)
{
    return strcmp(file->name, name) == 0;
}

static void answer_not_found(struct query *query, const char *name)
{
    Grpc__Reflection__V1__ErrorResponse *error =
        message_new(&query->arena, &grpc__reflection__v1__error_response__descriptor);
    error->error_code = GRPC_NOT_FOUND;
    error->error_message = arena_format(&query->arena, "not found: %s", name);
    query->response.message_response_case = ANSWERS(ERROR_RESPONSE);
    query->response.error_response = error;
}

/* Returns its position, or -1 with the answer filled in. */
static int find_file(struct query *query, bool (*matches)(const Outline__File *, const char *), const char *name)
{
    for (size_t i = 0; i < query->set->n_files; i++) {
        if (matches(query->files[i], name))
            return (int)i;
    }
    answer_not_found(query, name);
    return -1;
}

/* Its imports go along; they have none of their own. */
static void answer_file(struct query *query, int position)
{
    if (position < 0)
        return;
    const Outline__File *file = query->files[position];
    Grpc__Reflection__V1__FileDescriptorResponse *answer =
        message_new(&query->arena, &grpc__reflection__v1__file_descriptor_response__descriptor);
    answer->n_file_descriptor_proto = 1 + file->n_imports;
    answer->file_descriptor_proto = ARENA_ARRAY(&query->arena, ProtobufCBinaryData, 1 + file->n_imports);
    answer->file_descriptor_proto[0] = query->set->files[position];
    for (size_t i = 0; i < file->n_imports; i++)
        answer->file_descriptor_proto[1 + i] = query->set->files[find_file(query, is_named, file->imports[i])];
    query->response.message_response_case = ANSWERS(FILE_DESCRIPTOR_RESPONSE);
    query->response.file_descriptor_response = answer;
}

static void answer_no_extensions(struct query *query, char *type)
{
    if (find_file(query, defines, type) < 0)
        return;
    query->response.message_response_case = ANSWERS(ALL_EXTENSION_NUMBERS_RESPONSE);
    query->response.all_extension_numbers_response =
        message_new(&query->arena, &grpc__reflection__v1__extension_number_response__descriptor);
    query->response.all_extension_numbers_response->base_type_name = type;
}

/* Each file defines one service. */
static void answer_services(struct query *query)
{
    Grpc__Reflection__V1__ListServiceResponse *list =
        message_new(&query->arena, &grpc__reflection__v1__list_service_response__descriptor);
    list->n_service = query->set->n_files;
    list->service = ARENA_ARRAY(&query->arena, Grpc__Reflection__V1__ServiceResponse *, list->n_service);
    for (size_t i = 0; i < list->n_service; i++) {
        const Outline__File *file = query->files[i];
        list->service[i] = message_new(&query->arena, &grpc__reflection__v1__service_response__descriptor);
        list->service[i]->name = arena_format(&query->arena, "%s.%s", file->package, file->services[0]->name);
    }
    query->response.message_response_case = ANSWERS(LIST_SERVICES_RESPONSE);
    query->response.list_services_response = list;
}

static void answer(void *context)
{
    struct query *query = context;
    const Request *request = query->request;
    read_outline(query);
    switch (request->message_request_case) {
    case ASKS(FILE_BY_FILENAME): answer_file(query, find_file(query, is_named, request->file_by_filename)); break;
    case ASKS(FILE_CONTAINING_SYMBOL):
        answer_file(query, find_file(query, defines, request->file_containing_symbol));
        break;
    case ASKS(ALL_EXTENSION_NUMBERS_OF_TYPE):
        answer_no_extensions(query, request->all_extension_numbers_of_type);
        break;
    case ASKS(LIST_SERVICES): answer_services(query); break;
    default: answer_not_found(query, "extensions"); break;
    }
}

static void on_abandoned(struct rpc *rpc, enum fault_kind cause)
{
    (void)cause;
    rpc_finish(rpc);
}

void reflection_handle(struct rpc *rpc, const void *request)
{
    static const struct rpc_hooks hooks = {
        .message = reflection_handle, .half_closed = rpc_finish, .draining = rpc_finish, .abandoned = on_abandoned};
    struct query query = {.arena = arena_open(NULL),
                          .request = request,
                          .response = GRPC__REFLECTION__V1__SERVER_REFLECTION_RESPONSE__INIT};
    struct fault fault;
    rpc->hooks = &hooks;
    query.response.valid_host = query.request->host;
    query.response.original_request = (Request *)request;
    if (rpc_backlog(rpc) > MAX_BACKLOG)
        rpc_failf(rpc, FAULT_LIMIT, "too many answers have not been read");
    else if (arena_run(&query.arena, answer, &query, &fault))
        rpc_send(rpc, &query.response.base);
    else
        rpc_fail(rpc, &fault);
    arena_close(&query.arena);
}
