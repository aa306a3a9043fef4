/* Uploading a module and calling it: the steps that `run` shares with `compile`, `exec` and `instance create`. */
#pragma once

#include "client/vmctl/cli.h"

/* The file's name without its folder and without .wasm or .wat. It may not be a valid name. */
char *guest_name_of_file(struct cli *cli, const char *path);

/* "-" gives stdin. */
int guest_open_file(struct cli *cli, const char *path);

/* Sends the next piece of `fd` in `field` of `request`, or ends the requests. Returns the piece's size.
 * A failure leaves the stream open, for cli_run to cancel. */
size_t guest_forward_piece(struct cli *cli, int fd, const char *path, ProtobufCMessage *request,
                           ProtobufCBinaryData *field);

/* Sends what `fd` holds as the module `name`, with cli->folders if it `has_folders`. A terminal shows progress if
 * that takes a while. */
Tenure__V1__CompileResponse *guest_upload(struct cli *cli, int fd, const char *path, char *name, bool has_folders);

/* Fills in the request's `env` from --env. */
void guest_add_environment(struct cli *cli, ProtobufCMessage *request);
void guest_add_arguments(struct cli *cli, Tenure__V1__ExecuteRequest *request, char **words, size_t count);

/* Makes the call with stdio passed through, and prints its results; or, under `-o json`, one object with both.
 * cli->folders go with it, and get its changes. How the call ended is left in cli->status. */
void guest_call(struct cli *cli, Tenure__V1__ExecuteRequest *request);
