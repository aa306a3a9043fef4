/* --dir: sends folders with a module or a call, and takes a call's changes back to them. */
#pragma once

#include "client/vmctl/cli.h"

/* Lists the folders that --dir names into cli->folders. */
void folders_list(struct cli *cli);
/* While they have more: sends their next piece on cli->stream, in `field` of `request`. Returns its size. */
size_t folders_send_piece(struct cli *cli, ProtobufCMessage *request, ProtobufCBinaryData *field);

/* Changes wait in a temporary file until the call has ended. Zero this at first. */
struct received_changes {
    int fd;
    size_t size;
};

void folders_receive_changes(struct cli *cli, struct received_changes *changes, struct bytes piece);
/* Applies them. If it cannot, it saves them elsewhere and returns a message that says so, and otherwise NULL. */
const char *folders_apply_changes(struct cli *cli, struct received_changes changes);
