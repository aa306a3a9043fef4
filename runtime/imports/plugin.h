/* Loading native plug-ins. */
#pragma once

#include "base/fault.h"
#include "runtime/native/tenure/native.h"

/* Both make a plug-in's functions known for the rest of the process's life, as registry_add does. */
MUST_CHECK bool plugin_load(const char *path, struct fault *fault);
MUST_CHECK bool plugin_add(const struct tenure_plugin *plugin, struct fault *fault);
