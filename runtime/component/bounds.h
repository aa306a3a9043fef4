/* How large a component may be. docs/components.md explains these. */
#pragma once

enum {
    COMPONENT_MAX_NESTING = 100,         /* Of components, of their instances, and of types. */
    COMPONENT_MAX_DEFINITIONS = 1000000, /* In one index space. */
    COMPONENT_MAX_MEMBERS = 10000,       /* Fields, cases or parameters of one type. */
    COMPONENT_MAX_NAME_SIZE = 100000,
    COMPONENT_MAX_TYPE_WEIGHT = 1000000, /* The parts of one type, written out in full. */
    COMPONENT_MAX_WORK = 1 << 23,        /* Steps to check and link it, apart from its core code. */
    COMPONENT_MAX_INSTANCES = 1000,      /* Of components, and again of core modules. */

    COMPONENT_MAX_HANDLES = (1 << 28) - 1,   /* In one component instance. */
    COMPONENT_MAX_LIST_SIZE = (1 << 28) - 1, /* The bytes of a list or string, or the items of a stream's buffer. */
    COMPONENT_MAX_LIFTED_SIZE = 1 << 29,     /* The bytes of all that one call passes, or returns. */
};
