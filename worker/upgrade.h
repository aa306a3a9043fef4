/* The exports by which an instance's state passes from its old code to its new. */
#pragma once

#include "base/fault.h"

/* Fails if a request names one of them, since only an upgrade may call them. */
MUST_CHECK bool upgrade_check_not_reserved(const char *function, struct fault *fault);
