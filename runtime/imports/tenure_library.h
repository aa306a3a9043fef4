/* The import module `tenure`: a guest's handle on the collector. */
#pragma once

#include "runtime/native/host.h"

extern const struct host_library tenure_library;
