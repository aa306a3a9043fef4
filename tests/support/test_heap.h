/* A heap with no VM around it: one mutator in a call, some roots, and a few shapes. */
#pragma once

#include "base/clock.h"
#include "runtime/barrier/barrier.h"
#include "runtime/heap/collector.h"
#include "runtime/heap/handles.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

enum { TEST_ROOT_COUNT = 64, NODE_LINKS = 4, WIDE_NODE_LINKS = 100 };

/* A wide node has more links after these, and so a long reference map. */
struct test_node {
    uint32_t header;
    uint32_t number;
    gc_ref links[NODE_LINKS];
};

struct test_heap {
    struct heap *heap;
    struct mutator mutator;
    struct budget budget;
    struct counters counters;
    struct static_arena statics;
    const struct shape *node_shape, *wide_node_shape, *bytes_shape, *references_shape;
    gc_ref roots[TEST_ROOT_COUNT];
    struct root_set root_set;
    struct pause_report last_pause;
    bool expects_corruption; /* Otherwise it ends the program, since no pause can go on. */
    struct fault corruption; /* The first that gc.verify found. */
};

/* A root set that is written only while it is entered. */
struct test_instance {
    struct root_set set;
    gc_ref global;
    size_t outside_bytes;
    _Atomic unsigned visits;
};

void test_instance_add(struct test_heap *test, struct test_instance *instance);

/* A goal of 0 stands for the default. */
struct test_heap *test_heap_open(size_t memory, struct heap_options options);
/* Checks that all memory went back to the budget. */
void test_heap_close(struct test_heap *test);

/* These fail the test if memory has run out. */
gc_ref new_node(struct test_heap *test, uint32_t number);
gc_ref new_bytes(struct test_heap *test, uint32_t length);
gc_ref new_references(struct test_heap *test, uint32_t length);
uint32_t hash_of(struct test_heap *test, gc_ref ref);

/* Puts `count` more nodes at the front of the list in a root. They are numbered from its end, and use link 0. */
void grow_list(struct test_heap *test, unsigned root, uint32_t count);
void assert_list(const struct test_heap *test, unsigned root, uint32_t count);

void collect(struct test_heap *test, enum collection_kind kind);
/* Makes all that is alive old. */
void tenure_all(struct test_heap *test);
/* Takes the snapshot, and marks nothing beyond the roots until the test allocates or finishes the cycle. */
void start_marking(struct test_heap *test);

static inline struct test_node *node_of(gc_ref ref)
{
    return object_at(ref, 0);
}

static inline gc_ref *elements_of(gc_ref array)
{
    return array_data(array);
}

static inline bool is_all_zero(const uint8_t *bytes, size_t size)
{
    return bytes[0] == 0 && memcmp(bytes, bytes + 1, size - 1) == 0;
}

static inline gc_ref i31(uint32_t number)
{
    return ref_from_bits(number << 1 | 1);
}

static inline enum region_kind kind_of(struct test_heap *test, gc_ref ref)
{
    return region_of(&test->heap->regions, ref_bits(ref))->kind;
}

static inline uint64_t collections(const struct test_heap *test, enum collection_kind kind)
{
    return counter_read(&test->counters.collections[kind]);
}

/* The kinds before this one are those that the collector needs. */
#define COLLECTOR_BARRIER_COUNT BARRIER_CHANGE
