/* The versions of modules. The last few uploads of a module are kept, and so is any version that an instance runs.
 * The writes are for use inside a transaction. */
#pragma once

#include "daemon/base/digest.h"
#include "daemon/store/database.h"

enum { VERSIONS_KEPT = 5 };

struct module_record {
    const char *tenant, *name, *digest;
    int64_t created_unix_ms;
    uint64_t size, files_size; /* The first includes the second. */
};

struct version_summary {
    char digest[DIGEST_SIZE];
    int64_t created_unix_ms;
    uint64_t size, files_size;
    uint64_t instances; /* Only in a list. */
};

/* Makes it the module's current version. `source` ends in the module's files. Old versions that no instance runs are
 * dropped, oldest first, as far as `max_storage` needs. */
MUST_CHECK bool versions_add_upload(struct database *database, const struct module_record *version, struct bytes source,
                                    uint64_t max_storage, struct fault *fault);
/* For a version that the configuration file declares and the store lacks, when an instance comes to run it. */
MUST_CHECK bool versions_add_declared(struct database *database, const struct module_record *version,
                                      struct bytes source, struct fault *fault);
/* For when the file has been read anew: its versions now stay only for their instances. */
MUST_CHECK bool versions_release_declared(struct database *database, struct fault *fault);
/* Makes current what versions_choose gives. */
MUST_CHECK bool versions_roll_back(struct database *database, const struct module_record *wanted,
                                   struct version_summary *version, struct fault *fault);
/* These two use only the record's tenant and name. */
MUST_CHECK bool versions_delete_module(struct database *database, const struct module_record *module,
                                       struct fault *fault);
MUST_CHECK bool versions_drop_unused(struct database *database, const struct module_record *module,
                                     struct fault *fault);

/* Appends a summary of each version, newest first. The caller checks whether the buffer had room. */
MUST_CHECK bool versions_list(struct database *database, const struct module_record *module, struct buffer *versions,
                              struct fault *fault);
/* The one version whose digest starts with the wanted one. If that is empty, the upload before the current one. */
MUST_CHECK bool versions_choose(struct database *database, const struct module_record *wanted,
                                struct version_summary *version, struct fault *fault);
/* Fills in the record's numbers. Its size is 0 if there is no such version. */
MUST_CHECK bool versions_find(struct database *database, struct module_record *version, struct fault *fault);
/* The same, and appends the source and then the files to an empty buffer. Fails unless they have the digest. */
MUST_CHECK bool versions_read(struct database *database, struct module_record *version, struct buffer *source,
                              struct fault *fault);
