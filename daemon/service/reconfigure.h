/* Makes a daemon follow a bundle, at its start and at each reload. */
#pragma once

#include "daemon/bundle/bundle.h"
#include "daemon/service/state.h"

/* The three steps, in order. The second blocks. After the third, the bundle holds what it replaced. */
MUST_CHECK bool reconfigure_prepare(struct bundle *bundle, struct daemon *daemon, struct fault *fault);
MUST_CHECK bool reconfigure_record(const struct bundle *bundle, struct daemon *daemon, struct fault *fault);
void reconfigure_apply(struct bundle *bundle, struct daemon *daemon);
