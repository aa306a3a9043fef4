#include "runtime/heap/background.h"

#include "base/clock.h"
#include "runtime/heap/collector.h"

#include <signal.h>

#define LEAST_HEAP_FOR_THREAD (8 * MIB)
#define USUAL_STEP_NS (100 * NS_PER_US)
#define LONGEST_STEP_NS (300 * NS_PER_US)
#define STAND_BY_NS NS_PER_MS
#define THREAD_STACK_SIZE (256 * KIB)

enum {
    STEP_SIZE = 96 * 1024, /* Bytes marked, in about USUAL_STEP_NS: a pause may have to wait that long. */
    MAPPING_STEP_SIZE = 256 * 1024,
    MOST_STEPS_AT_ONCE = 16,
    SATB_BACKLOG_LIMIT = 64 * 1024,
    RELEASE_STEP = 2,
    LOCK_SPINS = 2000,
};

/* Whoever holds the gate is next, so the thread cannot take the lock back between two steps. */
static void lock_in_turn(struct background *background, unsigned spins)
{
    pthread_mutex_lock(&background->gate);
    while (spins > 0 && pthread_mutex_trylock(&background->lock) != 0)
        spins--;
    if (spins == 0)
        pthread_mutex_lock(&background->lock);
    pthread_mutex_unlock(&background->gate);
}

/* The holder is about to let go, and sleeping would take longer than its step. */
void background_lock(struct heap *heap)
{
    lock_in_turn(&heap->background, LOCK_SPINS);
}

void background_unlock(struct heap *heap)
{
    pthread_mutex_unlock(&heap->background.lock);
}

static bool has_excess_spare(const struct heap *heap)
{
    return heap->cycle.phase == CYCLE_IDLE && heap->regions.counts[REGION_FREE] > policy_spare_regions(heap);
}

/* The thread. */

enum task { TASK_NONE, TASK_DONE, TASK_STAND_BY, TASK_PREPARE, TASK_YOUNG_PAUSE, TASK_REMARK };

static enum task do_task(struct heap *heap)
{
    if (mapping_step(heap, MAPPING_STEP_SIZE))
        return TASK_DONE;
    if (heap->remembered.young_is_full)
        return TASK_YOUNG_PAUSE;
    if (policy_wants_region_prepared(heap))
        return TASK_PREPARE;
    if (heap->remembered.backlog > policy_refinement_threshold(heap) / 2) {
        if (remembered_refine_batch(heap))
            return TASK_DONE;
    }
    if (cycle_is_running(&heap->cycle)) {
        bool was_assisted = heap->background.was_assisted;
        heap->background.was_assisted = false;
        if (was_assisted && policy_leaves_cycle_to_mutators(heap))
            return TASK_STAND_BY;
        cycle_step(heap, STEP_SIZE);
        return heap->cycle.phase == CYCLE_MARKED ? TASK_REMARK : TASK_DONE;
    }
    if (!has_excess_spare(heap))
        return TASK_NONE;
    bool released = regions_release_spare(&heap->regions, policy_spare_regions(heap), RELEASE_STEP);
    return released ? TASK_DONE : TASK_NONE;
}

/* Reading the processor clock lets the scheduler end the thread's turn, so doing that after every step makes it rare
 * for the thread to lose the processor while it holds the lock. */
static bool work(struct heap *heap, int64_t *cpu_start)
{
    lock_in_turn(&heap->background, 0);
    enum task task = do_task(heap);
    heap->background.is_stepping = task == TASK_DONE;
    heap->background.step_count++;
    background_unlock(heap);
    if (task == TASK_STAND_BY)
        nanosleep(&(struct timespec){.tv_nsec = STAND_BY_NS}, NULL);
    if (task == TASK_PREPARE)
        task = regions_prepare_spare(&heap->regions) ? TASK_DONE : TASK_NONE;
    *cpu_start = collector_charge_cpu(heap, NULL, *cpu_start);
    if (task == TASK_YOUNG_PAUSE)
        pause_young(heap, NULL, CAUSE_CARDS, MARKING_IF_DUE);
    else if (task == TASK_REMARK)
        pause_remark(heap, NULL);
    if (task == TASK_YOUNG_PAUSE || task == TASK_REMARK)
        *cpu_start = clock_thread_cpu();
    return task != TASK_NONE;
}

/* False when the thread is to end. A wake that comes during the last look for work is not lost, since `is_awake` is
 * cleared before looking. */
static bool wait_for_wake(struct heap *heap)
{
    struct background *background = &heap->background;
    heap_lock(heap);
    while (!background->is_awake && !background->is_ending)
        pthread_cond_wait(&background->wakeup, &heap->lock);
    background->is_awake = false;
    heap_unlock(heap);
    return !background->is_ending;
}

static void *run_thread(void *context)
{
    struct heap *heap = context;
    pthread_setname_np(pthread_self(), "tenure-gc");
    int64_t cpu_start = 0;
    while (wait_for_wake(heap)) {
        while (!heap->background.is_ending && work(heap, &cpu_start))
            continue;
    }
    return NULL;
}

/* If this fails, mutators go on doing the work. */
static void start_thread(struct heap *heap)
{
    pthread_attr_t attributes;
    sigset_t all, previous;
    sigfillset(&all);
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, THREAD_STACK_SIZE);
    pthread_sigmask(SIG_SETMASK, &all, &previous);
    heap->background.has_thread = pthread_create(&heap->background.thread, &attributes, run_thread, heap) == 0;
    pthread_sigmask(SIG_SETMASK, &previous, NULL);
    pthread_attr_destroy(&attributes);
}

void background_wake(struct heap *heap)
{
    struct background *background = &heap->background;
    if (background->is_awake || (!background->has_thread && heap->regions.charged < LEAST_HEAP_FOR_THREAD))
        return;
    heap_lock(heap);
    if (!background->has_thread)
        start_thread(heap);
    background->is_awake = background->has_thread;
    pthread_cond_signal(&background->wakeup);
    heap_unlock(heap);
}

void background_end_thread(struct heap *heap)
{
    struct background *background = &heap->background;
    heap_lock(heap);
    bool is_ours_to_end = background->has_thread && !background->is_ending;
    if (is_ours_to_end) {
        background->is_ending = true;
        pthread_cond_signal(&background->wakeup);
    }
    heap_unlock(heap);
    if (!is_ours_to_end)
        return;
    pthread_join(background->thread, NULL);
    heap_lock(heap);
    background->has_thread = background->is_awake = background->is_ending = false;
    heap_unlock(heap);
}

bool background_has_work(const struct heap *heap)
{
    return heap->mapping.bytes_left > 0 || cycle_is_running(&heap->cycle) || has_excess_spare(heap);
}

/* Mutators. */

static int64_t begin_step(struct mutator *mutator)
{
    int64_t cpu_start = clock_thread_cpu();
    background_lock(mutator->heap);
    return cpu_start;
}

static void end_step(struct mutator *mutator, int64_t cpu_start)
{
    background_unlock(mutator->heap);
    collector_charge_cpu(mutator->heap, mutator, cpu_start);
}

static void take_cycle_step(struct mutator *mutator, size_t bytes)
{
    int64_t cpu_start = begin_step(mutator);
    if (!mapping_step(mutator->heap, MAPPING_STEP_SIZE))
        cycle_step(mutator->heap, bytes);
    mutator->heap->background.was_assisted = true;
    end_step(mutator, cpu_start);
}

static void take_refinement_step(struct mutator *mutator)
{
    int64_t cpu_start = begin_step(mutator);
    if (!mapping_step(mutator->heap, MAPPING_STEP_SIZE))
        remembered_refine_batch(mutator->heap);
    end_step(mutator, cpu_start);
}

static void take_mapping_step(struct mutator *mutator, size_t bytes)
{
    int64_t cpu_start = begin_step(mutator);
    mapping_step(mutator->heap, bytes);
    end_step(mutator, cpu_start);
}

/* Steps cannot overlap, so while the thread takes them, a mutator that is ahead need only be held back. Taking turns
 * at the lock would cost two wake-ups for each step. False if the thread is not at work, or seems to have no processor.
 */
static bool wait_for_step(struct mutator *mutator)
{
    struct background *background = &mutator->heap->background;
    if (!background->is_stepping)
        return false;
    unsigned count = background->step_count;
    int64_t cpu_start = clock_thread_cpu(), deadline = clock_now() + LONGEST_STEP_NS;
    while (background->step_count == count && clock_now() < deadline)
        safepoint_yield(mutator);
    collector_charge_cpu(mutator->heap, mutator, cpu_start);
    if (background->step_count != count)
        return true;
    background->is_stepping = false;
    return false;
}

void background_assist_queues(struct mutator *mutator)
{
    struct heap *heap = mutator->heap;
    size_t threshold = policy_refinement_threshold(heap);
    if (heap->remembered.backlog > threshold) {
        background_wake(heap);
        if (heap->remembered.backlog > 2 * threshold && !heap->remembered.young_is_full)
            take_refinement_step(mutator);
    }
    if (heap->marker.backlog > SATB_BACKLOG_LIMIT)
        take_cycle_step(mutator, STEP_SIZE);
}

static void advance_cycle(struct mutator *mutator, size_t bytes)
{
    safepoint_yield(mutator);
    take_cycle_step(mutator, bytes);
    if (mutator->heap->cycle.phase == CYCLE_MARKED)
        pause_remark(mutator->heap, mutator);
}

/* Small steps, so that the guest runs in every phase, and with every card refined as soon as can be. */
static void assist_under_stress(struct mutator *mutator)
{
    struct heap *heap = mutator->heap;
    take_mapping_step(mutator, heap->mapping.bytes_left / 2 + 1);
    remembered_take_cards(heap, &mutator->dirty_cards);
    if (heap->pause_count % 2)
        background_assist_queues(mutator);
    size_t step =
        cycle_is_marking(&heap->cycle) ? heap->policy.live_bytes / 16 : regions_mature_bytes(&heap->regions) / 32;
    if (cycle_is_running(&heap->cycle))
        advance_cycle(mutator, MAX(step, 64));
}

/* To the guest an assist is a pause, so it is held to the same plan unless memory is running out. */
static size_t steps_owed(const struct heap *heap, size_t size)
{
    size_t steps = MIN(size * policy_assist_ratio(heap) / STEP_SIZE + 1, MOST_STEPS_AT_ONCE);
    size_t planned = (size_t)(policy_planned_time(heap) / USUAL_STEP_NS);
    return steps <= planned || policy_is_short_of_room(heap) ? steps : MAX(planned, 1);
}

void background_assist_cycle(struct mutator *mutator, size_t size)
{
    struct heap *heap = mutator->heap;
    if (heap->options.stress) {
        assist_under_stress(mutator);
        return;
    }
    if (policy_wants_region_prepared(heap)) {
        background_wake(heap);
        if (heap->background.has_thread && policy_needs_region_prepared(heap))
            regions_prepare_spare(&heap->regions);
    }
    if (policy_is_mapping_behind(heap) && !wait_for_step(mutator))
        take_mapping_step(mutator, MIN(8 * size, 4 * MAPPING_STEP_SIZE));
    background_assist_queues(mutator);
    for (size_t steps = steps_owed(heap, size); steps > 0; steps--) {
        if (!cycle_is_running(&heap->cycle) || (heap->background.has_thread && !policy_is_cycle_behind(heap)))
            return;
        if (policy_leaves_cycle_to_mutators(heap) || !wait_for_step(mutator))
            advance_cycle(mutator, STEP_SIZE);
    }
}

bool background_finish_mapping(struct mutator *mutator)
{
    struct heap *heap = mutator->heap;
    uint64_t pause_count = heap->pause_count;
    while (heap->mapping.bytes_left > 0 && heap->pause_count == pause_count) {
        take_mapping_step(mutator, MAPPING_STEP_SIZE);
        safepoint_yield(mutator);
    }
    return heap->pause_count == pause_count;
}

void background_finish_cycle(struct mutator *mutator)
{
    struct cycle *cycle = &mutator->heap->cycle;
    for (uint64_t number = cycle->started; cycle->started == number && cycle_is_running(cycle);)
        advance_cycle(mutator, 4 * STEP_SIZE);
}
