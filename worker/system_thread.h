/* The worker's system threads. */
#pragma once

#include "base/common.h"

/* Starts a detached thread. False if the system has none to give. */
MUST_CHECK bool system_thread_start(void *(*main)(void *context), void *context);
