/* Rebuilds the registry from the store, at the daemon's start. */
#pragma once

#include "daemon/service/state.h"

MUST_CHECK bool restore_registry(struct daemon *daemon, struct fault *fault);
