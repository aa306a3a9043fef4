#include "runtime/heap/pause.h"

#include "base/clock.h"
#include "runtime/heap/collector.h"
#include "runtime/heap/mark_compact.h"
#include "runtime/heap/pack_humongous.h"
#include "runtime/heap/verify.h"

#include <sys/resource.h>

#define NAME_OF(constant, name) name,

const char *pause_kind_name(enum pause_kind kind)
{
    static const char *const names[] = {PAUSE_KINDS(NAME_OF)};
    return names[kind];
}

const char *pause_cause_name(enum pause_cause cause)
{
    static const char *const names[] = {PAUSE_CAUSES(NAME_OF)};
    return names[cause];
}

const char *pause_phase_name(enum pause_phase phase)
{
    static const char *const names[] = {PAUSE_PHASES(NAME_OF)};
    return names[phase];
}

void pause_lap(struct pause *pause, enum pause_phase phase)
{
    int64_t now = clock_now();
    pause->report.phase_ns[phase] += now - pause->lap_start;
    pause->lap_start = now;
}

static void flush_mutators(struct heap *heap)
{
    EACH_AWAKE_MUTATOR(mutator, heap)
        mutator_flush(mutator);
}

void pause_stop_world(struct heap *heap, struct mutator *mutator)
{
    while (!safepoint_begin(heap, mutator))
        continue;
    flush_mutators(heap);
}

/* False if the heap is corrupt, and so must not be collected. */
static bool verify(struct pause *pause, enum verification verification)
{
    if (!pause->heap->options.verify)
        return true;
    bool is_sound = heap_verify(pause->heap, verification);
    pause_lap(pause, PHASE_VERIFY);
    return is_sound;
}

/* Reading the thread's processor clock would tell more, but it invites the scheduler to take the processor away. */
static long count_preemptions(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nivcsw;
}

static bool begin(struct pause *pause, struct heap *heap, struct mutator *mutator, enum pause_kind kind,
                  enum pause_cause cause)
{
    int64_t cpu_start = clock_thread_cpu(), start = clock_now();
    if (!safepoint_begin(heap, mutator))
        return false;
    *pause = (struct pause){
        .heap = heap,
        .mutator = mutator,
        .report = {.kind = kind, .cause = cause, .start_ns = start},
        .lap_start = start,
        .cpu_start = cpu_start,
        .preemptions = count_preemptions(),
    };
    flush_mutators(heap);
    regions_measure(&heap->regions, pause->report.before);
    pause_lap(pause, PHASE_SAFEPOINT);
    return true;
}

static void publish(struct counters *counters, const struct pause_report *report)
{
    static const enum collection_kind counted_as[] = {
        [PAUSE_YOUNG] = COLLECTION_YOUNG, [PAUSE_MIXED] = COLLECTION_MIXED, [PAUSE_FULL] = COLLECTION_FULL};
    if (report->kind != PAUSE_REMARK)
        counter_add(&counters->collections[counted_as[report->kind]], 1);
    for (unsigned space = 0; space < SPACE_KIND_COUNT; space++)
        counter_set(&counters->heap_bytes[space], report->after[space]);
    counter_add(&counters->evacuation_failures, report->evacuation_failed);
    counter_add(&counters->copied_bytes, report->copied_bytes);
    counter_add(&counters->promoted_bytes, report->promoted_bytes);
    histogram_record(&counters->pause_time, report->duration_ns);
    if ((uint64_t)report->duration_ns > counter_read(&counters->longest_pause))
        counter_set(&counters->longest_pause, report->duration_ns);
}

static void end(struct pause *pause)
{
    struct heap *heap = pause->heap;
    struct pause_report *report = &pause->report;
    retirements_release_unused(&heap->retirements);
    regions_measure(&heap->regions, report->after);
    pause->was_preempted = count_preemptions() != pause->preemptions;
    policy_record_pause(pause);
    pause_lap(pause, PHASE_CLEANUP);
    report->sequence = ++heap->pause_count;
    report->duration_ns = pause->lap_start - report->start_ns;
    publish(heap->counters, report);
    heap->paused_ns += report->duration_ns;
    EACH_AWAKE_MUTATOR(mutator, heap) {
        if (mutator->in_call)
            mutator_count_pause(mutator, report);
    }
    if (heap->hooks.paused)
        heap->hooks.paused(heap->hooks.context, report);
    bool leaves_work = background_has_work(heap);
    safepoint_end(heap);
    if (leaves_work)
        background_wake(heap);
    collector_charge_cpu(heap, pause->mutator, pause->cpu_start);
}

/* So that the next pauses need not look at what has stopped running. */
static void set_aside_idle_roots(struct pause *pause)
{
    safepoint_find_dormant(pause->heap);
    root_registry_find_idle(pause->heap);
    pause_lap(pause, PHASE_ROOTS);
}

static void empty_eden(struct heap *heap)
{
    heap->eden = NULL;
    heap->eden_bytes = 0;
    heap->most_humongous_bytes = MAX(heap->most_humongous_bytes, heap->humongous_bytes);
    heap->humongous_bytes = 0;
    heap->remembered.young_is_full = false;
    heap->identities.young_count = 0;
}

static void finish_mapping(struct pause *pause)
{
    size_t bytes = pause->heap->mapping.bytes_left;
    if (!mapping_step(pause->heap, bytes))
        return;
    pause->work.mapped_bytes += bytes;
    pause_lap(pause, PHASE_PROMOTE);
}

/* Candidates are evacuated on their own, so that the evacuation of young regions can always be taken back. That leaves
 * no young object to search for references to them. */
static void empty_regions(struct pause *pause, bool starts_marking)
{
    struct heap *heap = pause->heap;
    bool is_mixing = heap->cycle.phase == CYCLE_MIXING;
    if (policy_promotes_in_place(pause))
        promote_young_regions(pause);
    else
        evacuate_young_regions(pause, starts_marking || is_mixing ? 0 : policy_tenuring_age(heap));
    bool has_unexamined_humongous = pause->work.promoted_in_place && heap->humongous_bytes > 0;
    if ((is_mixing || has_unexamined_humongous) && policy_has_time_to_map(pause)) {
        finish_mapping(pause);
        evacuate_candidates(pause);
    }
}

static void collect_young(struct pause *pause, enum marking_request marking)
{
    struct heap *heap = pause->heap;
    finish_mapping(pause);
    pause->work.cards = remembered_refine_all(heap);
    pause_lap(pause, PHASE_CARDS);

    /* The snapshot is taken with no young objects in it, which is why stores into them need no pre barrier. */
    bool starts_marking = !cycle_is_running(&heap->cycle) && (marking != MARKING_IF_DUE || policy_is_marking_due(heap));
    if (starts_marking)
        cycle_abandon(heap);
    empty_regions(pause, starts_marking);
    empty_eden(heap);
    heap->matured_bytes += pause->report.promoted_bytes;
    if (heap->cycle.phase == CYCLE_MIXING && !cycle_next_candidate(heap))
        cycle_abandon(heap);
    if (starts_marking) {
        cycle_start(heap, marking == MARKING_THOROUGH || (heap->options.stress && heap->cycle.started % 2 == 0));
        pause->report.started_marking = true;
        pause_lap(pause, PHASE_MARK);
    }
}

bool pause_young(struct heap *heap, struct mutator *mutator, enum pause_cause cause, enum marking_request marking)
{
    struct pause pause;
    if (mutator && !background_finish_mapping(mutator))
        return false;
    if (!begin(&pause, heap, mutator, PAUSE_YOUNG, cause))
        return false;
    if (verify(&pause, VERIFY_HEAP)) {
        collect_young(&pause, marking);
        set_aside_idle_roots(&pause);
        verify(&pause, VERIFY_HEAP);
    }
    end(&pause);
    return true;
}

static void remark(struct pause *pause)
{
    struct heap *heap = pause->heap;
    bool is_finished = cycle_finish_marking(heap, pause->lap_start + heap->options.pause_goal_ns / 4);
    pause_lap(pause, PHASE_MARK);
    if (!is_finished)
        return;
    if (verify(pause, VERIFY_MARKS))
        cycle_remark(heap);
    else
        cycle_abandon(heap);
}

bool pause_remark(struct heap *heap, struct mutator *mutator)
{
    struct pause pause;
    if (!begin(&pause, heap, mutator, PAUSE_REMARK, CAUSE_MARKING_DONE))
        return false;
    if (!cycle_is_marking(&heap->cycle)) {
        safepoint_end(heap);
        return false;
    }
    remark(&pause);
    end(&pause);
    return true;
}

bool pause_full(struct heap *heap, struct mutator *mutator, enum pause_cause cause, struct full_collection *collection)
{
    struct pause pause;
    if (!begin(&pause, heap, mutator, PAUSE_FULL, cause))
        return false;
    if (verify(&pause, VERIFY_HEAP)) {
        finish_mapping(&pause);
        mark_compact(&pause);
        if (policy_packs_humongous(heap, collection->wanted))
            pack_humongous(&pause);
        empty_eden(heap);
        pause_lap(&pause, PHASE_CLEANUP);
        set_aside_idle_roots(&pause);
        verify(&pause, VERIFY_HEAP);
    }
    retirements_release_unused(&heap->retirements);
    collection->has_made_room = policy_room(heap) >= policy_room_to_go_on(heap, collection->wanted);
    end(&pause);
    return true;
}
