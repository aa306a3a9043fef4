/* `-o json`: a reply as one line of JSON, with the field names of its .proto file.
 *
 * Every field is present, but for unset messages and the other members of a oneof. Bytes that are UTF-8 are a string;
 * others are in base64 under NAME_base64. */
#pragma once

#include "client/vmctl/cli.h"

#include <jansson.h>

/* These give NULL when out of memory, which Jansson's functions pass on. */
json_t *json_of_message(const ProtobufCMessage *message);
/* Bytes that are not UTF-8 are escaped, as on a terminal. */
json_t *json_of_text(const char *text);

/* Takes over `value`. */
void json_print(struct cli *cli, json_t *value);

/* Prints the message and returns true under `-o json`. Otherwise the caller prints it as text. */
bool json_handles(struct cli *cli, const ProtobufCMessage *message);

/* {"error": {...}} on stderr, from `status` or else from `message`. */
void json_print_failure(const struct tenure_status *status, const char *message);
