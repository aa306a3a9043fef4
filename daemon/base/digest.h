/* SHA-256, for modules and tokens. */
#pragma once

#include "runtime/base/fault.h"

enum { DIGEST_SIZE = 65 };

/* In hexadecimal, with a NUL. Safe from any thread. */
MUST_CHECK bool digest_of(struct bytes data, char digest[DIGEST_SIZE], struct fault *fault);
