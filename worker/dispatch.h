/* What each message from the daemon leads to. */
#pragma once

struct worker;

/* Without the worker's lock. Waits for messages, unless some are in hand, and acts on them. */
void dispatch_input(struct worker *worker);
