/* Durable instances, as proto/state.proto describes them. All of these are for the jobs of a batch. */
#pragma once

#include "daemon/store/ledger.h"
#include "daemon/store/versions.h"
#include "proto/state.pb-c.h"

struct instance_commit {
    const State__Commit *request;
    struct bytes change, reply;
    int64_t now_unix_ms;
    /* The version that it names, if the configuration file declares that. Otherwise the source is empty. */
    struct module_record declared;
    struct bytes declared_source;
};

/* The instance lasts until this returns. */
typedef void instance_visitor(void *context, const State__Instance *instance);

MUST_CHECK bool instances_commit(struct ledger *ledger, const struct instance_commit *commit, struct fault *fault);
/* `instance` is as it was read in this transaction. */
MUST_CHECK bool instances_delete(struct ledger *ledger, const State__Instance *instance, struct fault *fault);
MUST_CHECK bool instances_drop_old_replies(struct ledger *ledger, int64_t now_unix_ms, struct fault *fault);

/* Visits the instance, if there is one. */
MUST_CHECK bool instances_find(const struct ledger *ledger, const char *name, instance_visitor *visit, void *context,
                               struct fault *fault);
MUST_CHECK bool instances_list(const struct ledger *ledger, const char *after, uint32_t limit, instance_visitor *visit,
                               void *context, struct fault *fault);
/* These two append to the buffer. */
MUST_CHECK bool instances_read_state(const struct ledger *ledger, const State__Instance *instance, struct buffer *state,
                                     struct fault *fault);
MUST_CHECK bool instances_read_reply(const struct ledger *ledger, const State__FindReply *request, int64_t now_unix_ms,
                                     struct buffer *reply, struct fault *fault);
