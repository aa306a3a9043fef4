/* A YAML document as a tree, with aliases and merge keys resolved. It has no cycles and no duplicate keys. */
#pragma once

#include "base/vector.h"

enum node_kind { NODE_NULL, NODE_SCALAR, NODE_SEQUENCE, NODE_MAPPING };

struct document_entry {
    const struct document_node *key; /* A scalar, or NULL in a sequence. */
    const struct document_node *value;
};

struct document_node {
    enum node_kind kind;
    uint32_t line;
    const char *text; /* Empty unless it is a scalar. */
    VECTOR(struct document_entry) entries;
};

/* The tree lives in `arena`. An empty document is a NODE_NULL. Faults read "PATH:LINE: cause". */
const struct document_node *document_parse(struct arena *arena, struct bytes text, const char *path,
                                           struct fault *fault);
