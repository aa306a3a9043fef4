/* The settings of one tenant. YAML, --set, the RPCs and the manual all come from this table. */
#pragma once

#include "config/host.h"
#include "config/option.h"
#include "config/passes.h"

enum jit_tier { JIT_TIER_TIERED, JIT_TIER_BASELINE, JIT_TIER_OPTIMIZED };

#define SETTINGS_DAY (86400 * NS_PER_SECOND)
#define PASS_NAME(pass, function, name, changes_edges) name ","

/* Field, key, type, default, range, help. */
#define SETTINGS(X)                                                                                                    \
    X(memory, "memory", SIZE, "256MiB", OPTION_RANGE(MIB, 1024 * GIB),                                                 \
      "One budget for heap, linear memories, tables, stacks, code and the compiler's scratch space.")                  \
    X(timeout, "timeout", DURATION, "10s", OPTION_RANGE_OR_NONE(NS_PER_MS, 365 * SETTINGS_DAY),                        \
      "The longest that one call, instantiation or compilation may take, apart from waiting for a thread.")            \
    X(cpu_millicores, "cpu", CORES, "none", OPTION_RANGE_OR_NONE(10, 1024000),                                         \
      "The most cores that the tenant may use, such as 0.5, collector and compiler included.")                         \
    X(threads, "threads", COUNT, "2", OPTION_RANGE(1, 256),                                                            \
      "Calls running at once. One that sleeps or waits for stdin does not count.")                                     \
    X(queue, "queue", COUNT, "1024", OPTION_RANGE(0, 1000000),                                                         \
      "Calls waiting for their turn, preempted ones included.")                                                        \
    X(stack, "stack", SIZE, "1MiB", OPTION_RANGE(64 * KIB, GIB), "The stack of one call.")                             \
    X(idle_timeout, "idle_timeout", DURATION, "5m", OPTION_RANGE_OR_NONE(NS_PER_MS, 365 * SETTINGS_DAY),               \
      "How long a worker with no call and no instance is kept. It starts again on use.")                               \
    X(max_message, "max_message", SIZE, "16MiB", OPTION_RANGE(KIB, GIB), "The largest request message.")               \
    X(max_output, "max_output", SIZE, "3MiB", OPTION_RANGE(KIB, GIB),                                                  \
      "The most output that a call may return in one reply. Streams have no such limit.")                              \
    X(max_module_size, "max_module_size", SIZE, "128MiB", OPTION_RANGE(KIB, 2 * GIB),                                  \
      "The largest module, with its files.")                                                                           \
    X(max_modules, "max_modules", COUNT, "256", OPTION_RANGE(1, 1000000), "Stored modules.")                           \
    X(max_storage, "max_storage", SIZE, "1GiB", OPTION_RANGE(KIB, 1024 * GIB),                                         \
      "The size of all stored modules, with their old versions.")                                                      \
    X(max_state, "max_state", SIZE, "4GiB", OPTION_RANGE(0, 1024 * GIB),                                               \
      "The size of all saved instances, each in whole KiB, and buckets.")                                              \
    X(max_instances, "max_instances", COUNT, "1000000", OPTION_RANGE(0, 100000000), "Named instances.")                \
    X(max_rate, "max_rate", COUNT, "none", OPTION_RANGE_OR_NONE(1, 10000000),                                          \
      "Calls a second, by gRPC and HTTP together. As many may come at once.")                                          \
    X(max_body, "max_body", SIZE, "1GiB", OPTION_RANGE_OR_NONE(KIB, 1024 * GIB),                                       \
      "The largest body of an HTTP request.")                                                                          \
    X(hosts, "hosts", ITEMS, "", OPTION_EACH(host_is_hosts_entry, "names such as example.com or *.example.com"),       \
      "The hosts whose HTTP requests go to the tenant's routes. A host has one tenant, so `defaults` cannot have "     \
      "this.")                                                                                                         \
    X(allow_outbound, "allow_outbound", ITEMS, "",                                                                     \
      OPTION_EACH(host_is_outbound_entry, "origins such as https://api.example.com or https://*.example.com, or *"),   \
      "Where guests may send HTTP requests. * is any public host, on port 80 or 443.")                                 \
    X(allow_networks, "allow_networks", ITEMS, "", OPTION_EACH(ip_is_network, IP_NETWORKS_NOUN),                       \
      "Addresses that are not public, to which the hosts of `allow_outbound` may lead all the same.")                  \
    X(max_outbound, "max_outbound", COUNT, "1024", OPTION_RANGE(1, 1000000), "Outbound requests under way.")           \
    X(plugins, "plugins", PATHS, "", OPTION_ANY, "Native plug-ins: shared objects whose functions guests may import.") \
    X(gc_pause_goal, "gc.pause_goal", DURATION, "5ms", OPTION_RANGE(100 * NS_PER_US, 10 * NS_PER_SECOND),              \
      "What the collector sizes its pauses to.")                                                                       \
    X(gc_count_barriers, "gc.count_barriers", FLAG, "false", OPTION_ANY,                                               \
      "Counts every barrier by outcome. Recompiles for later calls, and costs nothing when off.")                      \
    X(gc_verify, "gc.verify", FLAG, "false", OPTION_ANY, "For debugging: checks the heap around each pause.")          \
    X(gc_stress, "gc.stress", FLAG, "false", OPTION_ANY, "For debugging: collects and marks very often.")              \
    X(jit_tier, "jit.tier", CHOICE, "tiered", OPTION_ONE_OF("tiered,baseline,optimized"),                              \
      "Which compilers run: both, with hot code moving up, or only one.")                                              \
    X(jit_threshold, "jit.threshold", COUNT, "10000", OPTION_RANGE(1, 1000000000),                                     \
      "The calls and loop turns after which a small function is optimised. Large ones need more.")                     \
    X(jit_idle_discard, "jit.idle_discard", DURATION, "3s", OPTION_RANGE_OR_NONE(NS_PER_MS, SETTINGS_DAY),             \
      "How long an idle tenant keeps its compiled code, at least. Code that took long to make is kept longer, and "    \
      "each discard doubles the time.")                                                                                \
    X(jit_disable, "jit.disable", LIST, "", OPTION_ONE_OF(PASSES(PASS_NAME)),                                          \
      "For debugging: optimiser passes to leave out.")                                                                 \
    X(jit_dump, "jit.dump", TEXT, "", OPTION_ANY,                                                                      \
      "For debugging: prints the graph after each pass, for functions whose #INDEX:NAME holds this text.")             \
    X(jit_verify, "jit.verify", FLAG, "false", OPTION_ANY,                                                             \
      "For debugging: checks the graph after each pass, and has optimised code test each value that it makes.")        \
    X(jit_hide_constants, "jit.hide_constants", FLAG, "false", OPTION_ANY,                                             \
      "For debugging: keeps most constants from the optimiser until its last steps.")                                  \
    X(jit_perf_map, "jit.perf_map", FLAG, "false", OPTION_ANY,                                                         \
      "Lists compiled code in /tmp/perf-PID.map, so that perf shows it by name.")

/* Plain data, free to copy. Sizes are in bytes and durations in nanoseconds; 0 stands for "none". */
struct settings {
#define X(field, key, type, default_text, range, help) OPTION_FIELD_##type(field);
    SETTINGS(X)
#undef X
};

/* For listing: option_format(&settings_table.rows[i], settings). */
extern const struct option_table settings_table;

struct settings settings_default(void);

/* These fail with FAULT_ARGUMENT, and then leave `settings` as it was. */
MUST_CHECK bool settings_set(struct settings *settings, const char *key, const char *text, struct fault *fault);
MUST_CHECK bool settings_assign(struct settings *settings, const char *key_equals_value, struct fault *fault);

bool settings_equal(const struct settings *a, const struct settings *b);
