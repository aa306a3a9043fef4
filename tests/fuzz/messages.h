/* What the fuzzers of the two protocols share. */
#pragma once

#include "tests/fuzz/fuzzer.h"

#include <protobuf-c/protobuf-c.h>

/* Decodes a message. If that works, it must encode to something that decodes too. */
void check_message(const ProtobufCMessageDescriptor *type, struct bytes encoded);
/* One of the service's methods, chosen by any number. */
const ProtobufCMethodDescriptor *method_numbered(uint64_t number);
