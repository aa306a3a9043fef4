/* Showing what an uncaught exception carries, so that its author can read the message in it. */
#pragma once

#include "base/fault.h"
#include "runtime/heap/object.h"

/* Sets FAULT_EXCEPTION and returns false. Not a safepoint. */
bool payload_describe(gc_ref exception, struct fault *fault);
