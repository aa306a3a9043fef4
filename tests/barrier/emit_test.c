/* Generated barriers against the table in barrier.h, for every combination of marking, card, old value and new value.
 * There is no heap here, only memory at its addresses, and the functions in C that the routines call are the test's. */
#include "runtime/barrier/emit.h"

#include "arch/signal_context.h"
#include "tests/support/machine.h"

#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <sys/mman.h>

#include <cmocka.h>

#define REGION_SIZE (1U << REGION_SHIFT)
#define OBJECT (HEAP_START + 4096)
#define SLOT (OBJECT + 1000) /* On a later card than the header. */
#define MAPPED_SIZE (HEAP_START + REGION_SIZE - CARD_TABLE_START)

#define TRACKED (HEAP_START + REGION_SIZE)
#define UNTRACKED (HEAP_START + 2 * REGION_SIZE)

static const uint32_t references[] = {0, TRACKED + 1, STATIC_SPACE_START, OBJECT + 64, TRACKED, UNTRACKED};

static struct mutator mutator;
static const void *routines[BARRIER_ROUTINE_COUNT];
static uint64_t seed;

static struct {
    unsigned flushes, range_calls[BARRIER_KIND_COUNT];
    uint32_t first, count;
} seen;

/* Changes every register that C may. */
static void clobber_registers(void)
{
    static const uint8_t *code;
    if (!code) {
        struct arena arena = arena_open(NULL);
        struct masm *masm = masm_new(&arena);
        for (reg_set regs = (C_CLOBBERED_REGS | REG_BIT(REG_VECTOR_TMP)) & ~C_PRESERVED_REGS; regs;) {
            reg r = reg_set_pop(&regs);
            masm_move(masm, reg_is_vector(r) ? MT_F64 : MT_I64, r, operand_imm(0));
        }
        masm_return(masm);
        code = machine_place(masm, 2 * MIB);
        arena_close(&arena);
    }
    ((void (*)(void))(uintptr_t)code)();
}

static void flush(struct barrier_queue *queue)
{
    assert_int_equal(queue->count, BARRIER_QUEUE_CAPACITY);
    queue->count = 0;
    seen.flushes++;
    clobber_registers();
}

void mutator_flush_satb(struct mutator *flushed)
{
    flush(&flushed->satb);
}

void mutator_flush_dirty_cards(struct mutator *flushed)
{
    flush(&flushed->dirty_cards);
}

static void note_range(enum barrier_kind kind, const struct mutator *caller, const gc_ref *slots, uint32_t count)
{
    assert_ptr_equal(caller, &mutator);
    seen.range_calls[kind]++;
    seen.first = low_address(slots);
    seen.count = count;
    clobber_registers();
}

void barrier_array_pre(struct mutator *caller, const gc_ref *slots, uint32_t count)
{
    note_range(BARRIER_ARRAY_PRE, caller, slots, count);
}

void barrier_array_post(struct mutator *caller, const gc_ref *slots, uint32_t count)
{
    note_range(BARRIER_ARRAY_POST, caller, slots, count);
}

static int map_memory_and_routines(void **state)
{
    (void)state;
    void *memory = mmap(low_pointer(CARD_TABLE_START), MAPPED_SIZE, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
    struct arena arena = arena_open(NULL);
    struct masm *masm = masm_new(&arena);
    label entries[BARRIER_ROUTINE_COUNT];
    barrier_generate_routines(masm, entries);
    const uint8_t *code = machine_place(masm, MIB);
    for (unsigned routine = 0; routine < BARRIER_ROUTINE_COUNT; routine++)
        routines[routine] = code + masm_offset(masm, entries[routine]);
    arena_close(&arena);
    return memory != low_pointer(CARD_TABLE_START);
}

struct situation {
    bool marking, queues_are_nearly_full;
    enum card_value card;
    uint32_t old_value, value;
};

static uint32_t *slot(void)
{
    return low_pointer(SLOT);
}

static uint32_t arrange(const struct situation *situation)
{
    uint32_t queued = situation->queues_are_nearly_full ? BARRIER_QUEUE_CAPACITY - 1 : 3;
    mutator = (struct mutator){.marking = situation->marking, .satb.count = queued, .dirty_cards.count = queued};
    memset(&seen, 0, sizeof seen);
    *card_at(OBJECT >> CARD_SHIFT) = situation->card == CARD_YOUNG ? CARD_YOUNG : CARD_DIRTY - situation->card;
    *card_at(SLOT >> CARD_SHIFT) = situation->card;
    *attr_at(OBJECT) = situation->card == CARD_YOUNG ? ATTR_YOUNG : ATTR_CANDIDATE;
    *attr_at(TRACKED) = ATTR_HUMONGOUS;
    *slot() = situation->old_value;
    return queued;
}

static enum barrier_outcome pre_outcome(const struct situation *situation)
{
    if (!situation->marking)
        return OUTCOME_INACTIVE;
    if (!ref_is_in_heap(ref_from_bits(situation->old_value)))
        return OUTCOME_NULL;
    return situation->card == CARD_YOUNG ? OUTCOME_YOUNG : OUTCOME_ENQUEUED;
}

static enum barrier_outcome post_outcome(const struct situation *situation)
{
    if (!ref_is_in_heap(ref_from_bits(situation->value)))
        return OUTCOME_NULL;
    if ((situation->value ^ SLOT) < REGION_SIZE)
        return OUTCOME_SAME_REGION;
    if (situation->card == CARD_YOUNG)
        return OUTCOME_YOUNG;
    if (situation->value == UNTRACKED)
        return OUTCOME_OLD;
    return situation->card == CARD_DIRTY ? OUTCOME_DIRTY : OUTCOME_ENQUEUED;
}

static void run_keeping_registers(struct machine *machine)
{
    machine->thread = &mutator;
    struct machine before = *machine;
    machine_run(machine);
    for (reg_set kept = ALLOCATABLE_REGS | REG_BIT(REG_VECTOR_TMP); kept;) {
        reg r = reg_set_pop(&kept);
        assert_memory_equal(machine_get(machine, r).u8, machine_get(&before, r).u8, sizeof(union bits));
    }
}

static void check_queue(const struct barrier_queue *queue, enum barrier_kind kind, uint32_t queued, bool has_grown,
                        uint32_t entry)
{
    assert_int_equal(mutator.enqueued[kind], has_grown);
    assert_int_equal(queue->count, (queued + has_grown) % BARRIER_QUEUE_CAPACITY);
    assert_int_equal(queue->entries[queued], has_grown ? entry : 0);
}

static void check_store(struct machine *machine, const struct barrier_set *set, const struct situation *situation)
{
    uint32_t queued = arrange(situation);
    enum barrier_outcome pre = pre_outcome(situation), post = post_outcome(situation);
    run_keeping_registers(machine);

    assert_int_equal(*slot(), situation->value);
    assert_int_equal(*card_at(SLOT >> CARD_SHIFT), post == OUTCOME_ENQUEUED ? CARD_DIRTY : situation->card);
    check_queue(&mutator.satb, BARRIER_PRE, queued, pre == OUTCOME_ENQUEUED, situation->old_value);
    check_queue(&mutator.dirty_cards, BARRIER_POST, queued, post == OUTCOME_ENQUEUED, SLOT >> CARD_SHIFT);
    assert_int_equal(seen.flushes,
                     situation->queues_are_nearly_full * ((pre == OUTCOME_ENQUEUED) + (post == OUTCOME_ENQUEUED)));
    for (unsigned outcome = 0; outcome < BARRIER_OUTCOME_COUNT; outcome++) {
        assert_int_equal(mutator.executions[BARRIER_PRE][outcome], set->counting && outcome == pre);
        assert_int_equal(mutator.executions[BARRIER_POST][outcome], set->counting && outcome == post);
    }
}

enum value_place { IN_REGISTER, IN_TEMPORARY, IN_MEMORY, CONSTANT, KNOWN_OUTSIDE_HEAP, VALUE_PLACE_COUNT };

#define OBJECT_REG managed_general_reg(0)
#define INDEX_REG managed_general_reg(1)
#define VALUE_REG managed_general_reg(2)

static label emit_store(struct machine *machine, const struct barrier_set *set, enum value_place place,
                        const uint32_t *value)
{
    struct masm *masm = machine_begin(machine, &seed);
    struct reference_store store = {ACCESS_ELEMENT, OBJECT_REG, address_indexed(OBJECT_REG, INDEX_REG, 2, 8),
                                    operand_reg(VALUE_REG), place == KNOWN_OUTSIDE_HEAP};
    machine_set_number(machine, OBJECT_REG, OBJECT);
    machine_set_number(machine, INDEX_REG, (SLOT - OBJECT - 8) / 4);
    machine_set_number(machine, VALUE_REG, place == IN_MEMORY ? (uintptr_t)value : *value);
    if (place == IN_TEMPORARY) {
        masm_move(masm, MT_I32, REG_TMP1, store.value);
        store.value = operand_reg(REG_TMP1);
    } else if (place == IN_MEMORY) {
        store.value = operand_mem(address_at(VALUE_REG, 0));
    } else if (place == CONSTANT) {
        store.value = operand_imm(*value);
    }
    label fault_site = barrier_emit_store(masm, set, &store);
    machine_install(machine);
    return fault_site;
}

static void for_each_store(void (*check)(struct machine *machine, const struct barrier_set *set, uint32_t value,
                                         label fault_site))
{
    const struct barrier_set sets[] = {
        {.routines = routines}, {.routines = routines, .compact = true}, {.routines = routines, .counting = true}};
    for (const struct barrier_set *set = sets; set < sets + COUNT_OF(sets); set++) {
        for (const uint32_t *value = references; value < references + COUNT_OF(references); value++) {
            unsigned places = ref_is_in_heap(ref_from_bits(*value)) ? CONSTANT : VALUE_PLACE_COUNT;
            for (enum value_place place = 0; place < places; place++) {
                struct machine machine;
                label fault_site = emit_store(&machine, set, place, value);
                check(&machine, set, *value, fault_site);
                machine_end(&machine);
            }
        }
    }
}

static void check_all_situations(struct machine *machine, const struct barrier_set *set, uint32_t value,
                                 label fault_site)
{
    (void)fault_site;
    for (unsigned n = 0; n < 12 * COUNT_OF(references); n++)
        check_store(machine, set, &(struct situation){n % 2, n / 2 % 2, n / 4 % 3, references[n / 12], value});
}

static void stores_follow_the_table(void **state)
{
    (void)state;
    for_each_store(check_all_situations);
}

static uintptr_t faulted_at, resume_at;

static void note_fault(int signal, siginfo_t *info, void *context)
{
    (void)signal;
    (void)info;
    faulted_at = signal_context_pc(context);
    signal_context_set_pc(context, resume_at);
}

static void check_null_object(struct machine *machine, const struct barrier_set *set, uint32_t value, label fault_site)
{
    (void)set;
    for (unsigned marking = 0; marking < 2; marking++) {
        arrange(&(struct situation){.marking = marking, .value = value});
        machine_set_number(machine, OBJECT_REG, 0);
        faulted_at = 0;
        resume_at = (uintptr_t)machine->code + masm_offset(machine->masm, machine->end);
        run_keeping_registers(machine);
        assert_int_equal(faulted_at, (uintptr_t)machine->code + masm_offset(machine->masm, fault_site));
        assert_int_equal(mutator.enqueued[BARRIER_PRE] + mutator.enqueued[BARRIER_POST], 0);
    }
}

static void a_store_into_null_faults_at_the_one_site_given(void **state)
{
    (void)state;
    struct sigaction action = {.sa_sigaction = note_fault, .sa_flags = SA_SIGINFO}, previous;
    sigaction(SIGSEGV, &action, &previous);
    for_each_store(check_null_object);
    sigaction(SIGSEGV, &previous, NULL);
}

static void an_initialising_store_has_no_barriers_and_counts_as_elided(void **state)
{
    (void)state;
    counter sites[SITE_STATE_COUNT] = {0};
    struct barrier_set set = {.routines = routines, .counting = true, .sites = sites};
    struct machine machine;
    struct masm *masm = machine_begin(&machine, &seed);
    barrier_emit_store(masm, &set,
                       &(struct reference_store){.access = ACCESS_UNINITIALIZED,
                                                 .object = OBJECT_REG,
                                                 .slot = address_at(OBJECT_REG, SLOT - OBJECT),
                                                 .value = operand_reg(OBJECT_REG)});
    machine_install(&machine);
    machine_set_number(&machine, OBJECT_REG, OBJECT);
    arrange(&(struct situation){.marking = true, .old_value = OBJECT + 64});
    run_keeping_registers(&machine);
    assert_int_equal(*slot(), OBJECT);
    assert_int_equal(mutator.enqueued[BARRIER_PRE], 0);
    assert_int_equal(sites[SITE_ELIDED], 1);
    assert_int_equal(sites[SITE_EMITTED], 0);
    machine_end(&machine);
}

static void ranges_reach_c_unless_a_filter_stops_them(void **state)
{
    (void)state;
    for (unsigned n = 0; n < 12; n++) {
        struct barrier_set set = {.routines = routines, .counting = n % 2};
        struct situation situation = {.marking = n / 2 % 2, .card = n / 4};
        struct reference_range range = {OBJECT_REG, address_at(OBJECT_REG, SLOT - OBJECT), operand_reg(INDEX_REG)};
        struct machine machine;
        struct masm *masm = machine_begin(&machine, &seed);
        barrier_emit_array_pre(masm, &set, &range);
        barrier_emit_array_post(masm, &set, &range);
        machine_install(&machine);
        machine_set_number(&machine, OBJECT_REG, OBJECT);
        machine_set_number(&machine, INDEX_REG, 17);
        arrange(&situation);
        run_keeping_registers(&machine);
        assert_int_equal(seen.range_calls[BARRIER_ARRAY_PRE], set.counting || situation.marking);
        assert_int_equal(seen.range_calls[BARRIER_ARRAY_POST], set.counting || situation.card != CARD_YOUNG);
        assert_true(seen.count == 0 ? seen.first == 0 : seen.first == SLOT && seen.count == 17);
        machine_end(&machine);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(stores_follow_the_table),
        cmocka_unit_test(a_store_into_null_faults_at_the_one_site_given),
        cmocka_unit_test(an_initialising_store_has_no_barriers_and_counts_as_elided),
        cmocka_unit_test(ranges_reach_c_unless_a_filter_stops_them),
    };
    return cmocka_run_group_tests(tests, map_memory_and_routines, NULL);
}
