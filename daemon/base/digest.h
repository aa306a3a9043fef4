/* SHA-256, for modules and tokens. */
#pragma once

#include "base/common.h"

enum { DIGEST_SIZE = 65 };

/* In hexadecimal, with a NUL. Safe from any thread. */
void digest_of(struct bytes data, char digest[DIGEST_SIZE]);
