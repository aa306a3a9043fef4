#include "runtime/world/http/accessors.h"

#include <ctype.h>

enum { LOWEST_STATUS = 100, HIGHEST_STATUS = 599, OPTIONS_IMMUTABLE = 1 };

/* ---- The syntax of a URI's parts, by RFC 3986. What is sent is checked more strictly. */

/* How many of its first bytes are letters, digits or among `others`. */
static size_t span(struct bytes text, const char *others)
{
    size_t size = 0;
    while (size < text.size && text.data[size] && (isalnum(text.data[size]) || strchr(others, text.data[size])))
        size++;
    return size;
}

static struct bytes after(struct bytes text, size_t size)
{
    return (struct bytes){text.data + size, text.size - size};
}

static bool is_scheme(struct bytes text)
{
    return text.size && isalpha(text.data[0]) && span(text, "+-.") == text.size;
}

#define NAME_PUNCTUATION "-._~%!$&'()*+,;="

static bool is_authority(struct bytes text)
{
    size_t user = span(text, NAME_PUNCTUATION ":");
    if (user < text.size && text.data[user] == '@')
        text = after(text, user + 1);
    size_t host = span(text, NAME_PUNCTUATION);
    if (text.size && text.data[0] == '[') {
        host = 2 + span(after(text, 1), ":.");
        if (host > text.size || text.data[host - 1] != ']')
            return false;
    }
    struct bytes port = after(text, host);
    return host && (!port.size || (port.data[0] == ':' && (port.size == 1 || http_parse_length(after(port, 1)) >= 0)));
}

static bool is_target(struct bytes text)
{
    bool is_in_query = false;
    for (size_t i = 0; i < text.size; i++) {
        uint8_t byte = text.data[i];
        is_in_query |= byte == '?';
        if (byte <= ' ' || byte == 0x7f || byte == '<' || byte == '>' || (byte == '`' && !is_in_query))
            return false;
    }
    return true;
}

/* ---- The parts of a request */

static const char *const methods[] = {"GET", "HEAD", "POST", "PUT", "DELETE", "CONNECT", "OPTIONS", "TRACE", "PATCH"};
static const char *const schemes[] = {"http", "https"};

static const struct part_form {
    bool (*is_valid)(struct bytes text);
    /* If it is a variant: the text of each case but the last, which is `other(string)`. */
    const char *const *cases;
    uint32_t case_count;
} forms[PART_COUNT] = {
    [PART_METHOD] = {http_is_token, methods, COUNT_OF(methods)},
    [PART_SCHEME] = {is_scheme, schemes, COUNT_OF(schemes)},
    [PART_AUTHORITY] = {is_authority},
    [PART_TARGET] = {is_target},
};

static struct component_value part_value(struct host_call *call, const struct part_form *form, const char *text)
{
    for (uint32_t tag = 0; tag < form->case_count; tag++)
        if (strcmp(text, form->cases[tag]) == 0)
            return value_of_tag(tag);
    struct component_value string = face_text(call, bytes_of_string(text));
    return form->cases ? host_case(call, form->case_count, string) : string;
}

static struct bytes part_text(const struct part_form *form, struct component_value value)
{
    if (!form->cases)
        return bytes_of_value(value);
    return value.tag < form->case_count ? bytes_of_string(form->cases[value.tag]) : bytes_of_value(value.items[0]);
}

struct component_value request_get_part(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    const struct http_message *request = self;
    enum request_part part = face_variant(call);
    const char *text = request->parts[part];
    if (part == PART_METHOD)
        return part_value(call, &forms[part], text ? text : methods[0]);
    return text ? face_some(call, part_value(call, &forms[part], text)) : VALUE_NONE;
}

/* A fragment is never sent. */
static struct bytes normalize_target(struct bytes text)
{
    const uint8_t *fragment = text.size ? memchr(text.data, '#', text.size) : NULL;
    if (fragment)
        text.size = (size_t)(fragment - text.data);
    return text.size ? text : bytes_of_string("/");
}

struct component_value request_set_part(struct host_call *call, void *self, const struct component_value *arguments)
{
    struct http_message *request = self;
    enum request_part part = face_variant(call);
    char *copy = NULL;
    if (part == PART_METHOD || arguments[0].tag == TAG_SOME) {
        struct bytes text = part_text(&forms[part], part == PART_METHOD ? arguments[0] : arguments[0].items[0]);
        if (text.size > HTTP_HEAD_LIMIT || !forms[part].is_valid(text))
            return VALUE_ERR;
        copy = face_copy_text(call, part == PART_TARGET ? normalize_target(text) : text);
    }
    budget_free(request->parts[part]);
    request->parts[part] = copy;
    return VALUE_OK;
}

/* ---- The rest of a message */

struct component_value response_get_status(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)call, (void)arguments;
    const struct http_message *response = self;
    return value_of_number(response->status);
}

struct component_value response_set_status(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)call;
    struct http_message *response = self;
    if (arguments[0].number < LOWEST_STATUS || arguments[0].number > HIGHEST_STATUS)
        return VALUE_ERR;
    response->status = (uint16_t)arguments[0].number;
    return VALUE_OK;
}

struct component_value http_message_get_headers(struct host_call *call, void *self,
                                                const struct component_value *arguments)
{
    (void)arguments;
    const struct http_message *message = self;
    return fields_give(call, fields_retain(message->headers));
}

/* ---- Options */

const struct resource_type options_type = {.drop = budget_free};

struct component_value options_give(struct host_call *call, struct request_options options)
{
    struct request_options *copy = face_alloc(call, sizeof *copy);
    if (copy)
        *copy = options;
    return face_add(call, &options_type, copy);
}

void options_take(struct host_call *call, struct http_message *request, struct component_value option)
{
    const struct request_options *options =
        option.tag == TAG_SOME ? face_object(call, option.items[0], &options_type) : NULL;
    if (!options)
        return;
    request->options = *options;
    request->options.is_frozen = true;
    face_drop(face_wasi(call), option.items[0].number);
}

struct component_value options_construct(struct host_call *call, const struct component_value *arguments)
{
    (void)arguments;
    return options_give(call, (struct request_options){0});
}

struct component_value options_clone(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    struct request_options options = *(const struct request_options *)self;
    options.is_frozen = false;
    return options_give(call, options);
}

struct component_value options_get(struct host_call *call, void *self, const struct component_value *arguments)
{
    (void)arguments;
    const struct request_options *options = self;
    enum timeout_kind kind = face_variant(call);
    return options->has_timeout[kind] ? face_some(call, value_of_number(options->timeouts[kind])) : VALUE_NONE;
}

struct component_value options_set(struct host_call *call, void *self, const struct component_value *arguments)
{
    struct request_options *options = self;
    enum timeout_kind kind = face_variant(call);
    if (options->is_frozen)
        return host_case(call, TAG_ERR, value_of_tag(OPTIONS_IMMUTABLE));
    options->has_timeout[kind] = arguments[0].tag == TAG_SOME;
    options->timeouts[kind] = options->has_timeout[kind] ? arguments[0].items[0].number : 0;
    return VALUE_OK;
}
