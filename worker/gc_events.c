#include "worker/gc_events.h"

#include "proto/tenure/v1/vm.pb-c.h"
#include "worker/state.h"

/* With this much unsent, events are dropped. */
#define BACKLOG_LIMIT MIB

enum { EVENT_SIZE_LIMIT = 512 };

void gc_events_send(void *context, const struct pause_report *report)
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
