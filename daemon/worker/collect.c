/* The Collect request, and the event that every pause makes. */
#include "daemon/worker/gc_events.h"
#include "daemon/worker/requests.h"
#include "daemon/worker/state.h"
#include "proto/tenure/v1/vm.pb-c.h"
#include "runtime/exec/thread.h"

/* With this much unsent, events are dropped. */
#define BACKLOG_LIMIT MIB

enum { EVENT_SIZE_LIMIT = 512 };

void gc_event_send(void *context, const struct pause_report *report)
{
    struct worker *worker = context;
    Tenure__V1__GcPhase phases[PAUSE_PHASE_COUNT], *phase_list[PAUSE_PHASE_COUNT];
    Tenure__V1__GcEvent event = TENURE__V1__GC_EVENT__INIT;
    event.unix_ms = (clock_read(CLOCK_REALTIME) - clock_now() + report->start_ns) / NS_PER_MS;
    event.kind = (char *)pause_kind_name(report->kind);
    event.cause = (char *)pause_cause_name(report->cause);
    event.pause_ns = (uint64_t)report->duration_ns;
    event.phases = phase_list;
    for (int i = 0; i < PAUSE_PHASE_COUNT; i++) {
        tenure__v1__gc_phase__init(&phases[i]);
        phases[i].name = (char *)pause_phase_name(i);
        phases[i].ns = (uint64_t)report->phase_ns[i];
        if (phases[i].ns)
            phase_list[event.n_phases++] = &phases[i];
    }
    for (int i = 0; i < SPACE_KIND_COUNT; i++) {
        event.before_bytes += report->before[i];
        event.after_bytes += report->after[i];
    }
    uint8_t encoded[EVENT_SIZE_LIMIT];
    assert(protobuf_c_message_get_packed_size(&event.base) <= sizeof encoded);
    struct bytes body = {encoded, protobuf_c_message_pack(&event.base, encoded)};
    if (channel_backlog(&worker->channel) < BACKLOG_LIMIT)
        channel_send(&worker->channel, (struct worker_header){.type = WORKER_GC_EVENT}, body);
}

static bool parse_kind(const char *name, enum collection_kind *kind, struct fault *fault)
{
#define X(constant, label) label,
    static const char *const names[] = {COLLECTION_KINDS(X)};
#undef X
    for (*kind = 0; *kind < COLLECTION_KIND_COUNT; ++*kind)
        if (strcmp(name[0] ? name : names[COLLECTION_FULL], names[*kind]) == 0)
            return true;
    return fault_set(fault, FAULT_ARGUMENT, "a collection is young, mixed, mark or full, not \"%.100s\"", name);
}

static uint64_t heap_bytes(const struct counters *counters)
{
    uint64_t total = 0;
    for (int i = 0; i < SPACE_KIND_COUNT; i++)
        total += counter_read(&counters->heap_bytes[i]);
    return total;
}

static bool run(struct job *job, struct fault *fault)
{
    const struct counters *counters = &job->worker->shared->counters;
    enum collection_kind kind;
    if (!parse_kind(((const Tenure__V1__CollectRequest *)job->request)->kind, &kind, fault))
        return false;
    struct thread *thread = job_enter_vm(job, NULL, fault);
    if (!thread)
        return false;
    Tenure__V1__CollectResponse response = TENURE__V1__COLLECT_RESPONSE__INIT;
    response.before_bytes = heap_bytes(counters);
    int64_t start = clock_now();
    heap_collect(&thread->mutator, kind, CAUSE_REQUESTED);
    response.elapsed_ns = (uint64_t)(clock_now() - start);
    response.after_bytes = heap_bytes(counters);
    job_leave_vm(job, NULL);
    return job_respond(job, &response.base, fault);
}

const struct job_type collect_job = {
    .request = &tenure__v1__collect_request__descriptor,
    .size = sizeof(struct job),
    .is_unstoppable = true,
    .run = run,
};
