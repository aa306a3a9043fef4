/* Keeping an instance in memory while other daemons may change it in the store that they share.
 *
 * Each time a worker reads an instance it draws an epoch, which its commits store. An epoch and a sequence number so
 * name one state, for ever. A commit says which state it builds on, and the store refuses it if that is no longer the
 * last. So the first to commit holds the instance, and one that is frozen or cut off holds up nobody. */
#pragma once

#include "worker/instances.h"

/* For the holder of the turn, with the lock, when it has read the instance or found that there is none. */
MUST_CHECK bool epoch_begin(struct epoch *epoch, int64_t stored_epoch, uint64_t stored_sequence, struct fault *fault);

/* For the holder of the turn, without the lock: finds whether nobody else had changed the instance at some moment after
 * the call arrived. One question to the store covers all the calls that were waiting when it was asked. */
MUST_CHECK bool epoch_confirm(struct job *job, struct named_instance *named, uint64_t arrival, bool *is_current,
                              struct fault *fault);
