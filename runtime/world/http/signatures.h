/* The WIT that both versions of wasi:http/types have. */
#pragma once

#include "runtime/world/http/accessors.h"

/* clang-format off */
#define HTTP_TYPES \
    "variant method { get, head, post, put, delete, connect, options, trace, patch, other(string) }" \
    "variant scheme { HTTP, HTTPS, other(string) }" \
    "record DNS-error-payload { rcode: option<string>, info-code: option<u16> }" \
    "record TLS-alert-received-payload { alert-id: option<u8>, alert-message: option<string> }" \
    "record field-size-payload { field-name: option<string>, field-size: option<u32> }" \
    "variant error-code {" \
    "  DNS-timeout, DNS-error(DNS-error-payload), destination-not-found, destination-unavailable," \
    "  destination-IP-prohibited, destination-IP-unroutable, connection-refused, connection-terminated," \
    "  connection-timeout, connection-read-timeout, connection-write-timeout, connection-limit-reached," \
    "  TLS-protocol-error, TLS-certificate-error, TLS-alert-received(TLS-alert-received-payload)," \
    "  HTTP-request-denied, HTTP-request-length-required, HTTP-request-body-size(option<u64>)," \
    "  HTTP-request-method-invalid, HTTP-request-URI-invalid, HTTP-request-URI-too-long," \
    "  HTTP-request-header-section-size(option<u32>), HTTP-request-header-size(option<field-size-payload>)," \
    "  HTTP-request-trailer-section-size(option<u32>), HTTP-request-trailer-size(field-size-payload)," \
    "  HTTP-response-incomplete, HTTP-response-header-section-size(option<u32>)," \
    "  HTTP-response-header-size(field-size-payload), HTTP-response-body-size(option<u64>)," \
    "  HTTP-response-trailer-section-size(option<u32>), HTTP-response-trailer-size(field-size-payload)," \
    "  HTTP-response-transfer-coding(option<string>), HTTP-response-content-coding(option<string>)," \
    "  HTTP-response-timeout, HTTP-upgrade-failed, HTTP-protocol-error, loop-detected, configuration-error," \
    "  internal-error(option<string>) }" \
    "type field-value = list<u8>;" \
    "type status-code = u16;" \
    "resource fields; type headers = fields; type trailers = fields;" \
    "resource request-options;"

#define FIELD_ENTRIES "list<tuple<field-name, field-value>>"

#define FIELDS_FUNCTIONS(list_name) \
    {"[constructor]fields", "func() -> fields", fields_construct}, \
    {"[static]fields.from-list", "func(entries: " FIELD_ENTRIES ") -> result<fields, header-error>", \
     fields_from_list}, \
    {"[method]fields.get", "func(name: field-name) -> list<field-value>", METHOD(fields_type, fields_get)}, \
    {"[method]fields.has", "func(name: field-name) -> bool", METHOD(fields_type, fields_has)}, \
    {"[method]fields.set", "func(name: field-name, value: list<field-value>) -> result<_, header-error>", \
     METHOD(fields_type, fields_change, FIELDS_SET)}, \
    {"[method]fields.delete", "func(name: field-name) -> result<_, header-error>", \
     METHOD(fields_type, fields_change, FIELDS_DELETE)}, \
    {"[method]fields.append", "func(name: field-name, value: field-value) -> result<_, header-error>", \
     METHOD(fields_type, fields_change, FIELDS_APPEND)}, \
    {"[method]fields." list_name, "func() -> " FIELD_ENTRIES, METHOD(fields_type, fields_list)}, \
    {"[method]fields.clone", "func() -> fields", METHOD(fields_type, fields_clone)}

/* In these, `get` is what the names of getters start with. */

#define TIMEOUT_FUNCTIONS(get, outcome, name, kind) \
    {"[method]request-options." get name, "func() -> option<duration>", METHOD(options_type, options_get, kind)}, \
    {"[method]request-options.set-" name, "func(duration: option<duration>) -> " outcome, \
     METHOD(options_type, options_set, kind)}

#define OPTIONS_FUNCTIONS(get, outcome) \
    {"[constructor]request-options", "func() -> request-options", options_construct}, \
    TIMEOUT_FUNCTIONS(get, outcome, "connect-timeout", TIMEOUT_CONNECT), \
    TIMEOUT_FUNCTIONS(get, outcome, "first-byte-timeout", TIMEOUT_FIRST_BYTE), \
    TIMEOUT_FUNCTIONS(get, outcome, "between-bytes-timeout", TIMEOUT_BETWEEN_BYTES)

#define PART_GETTER(resource, type, get, name, wit, part) \
    {"[method]" resource "." get name, "func() -> " wit, METHOD(type, request_get_part, part)}

#define PART_SETTER(resource, type, get, name, wit, part) \
    {"[method]" resource ".set-" name, "func(" name ": " wit ") -> result", METHOD(type, request_set_part, part)}

/* `accessor` is one of the last two. */
#define PART_FUNCTIONS(accessor, resource, type, get) \
    accessor(resource, type, get, "method", "method", PART_METHOD), \
    accessor(resource, type, get, "scheme", "option<scheme>", PART_SCHEME), \
    accessor(resource, type, get, "authority", "option<string>", PART_AUTHORITY), \
    accessor(resource, type, get, "path-with-query", "option<string>", PART_TARGET)

#define STATUS_FUNCTIONS(resource, type, get) \
    {"[method]" resource "." get "status-code", "func() -> status-code", METHOD(type, response_get_status)}, \
    {"[method]" resource ".set-status-code", "func(status-code: status-code) -> result", \
     METHOD(type, response_set_status)}

#define HEADERS_GETTER(resource, type, get) \
    {"[method]" resource "." get "headers", "func() -> headers", METHOD(type, http_message_get_headers)}
/* clang-format on */
