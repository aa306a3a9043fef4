/* Files of tokens and of environment variables. Errors name the file and the line, and never show what is in it. */
#pragma once

#include "base/buffer.h"
#include "daemon/tenant/token.h"

/* Both do nothing for a path that is NULL or empty. */
MUST_CHECK bool secrets_read_tokens(const char *path, enum role role, const char *tenant, struct index *tokens,
                                    struct fault *fault);
/* Appends KEY=VALUE entries, each ending in a NUL. */
MUST_CHECK bool secrets_read_environment(const char *path, struct buffer *environment, struct fault *fault);
