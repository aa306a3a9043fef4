#include "runtime/heap/barrier_queues.h"

void mutator_flush_satb(struct mutator *mutator)
{
    marker_take_satb(mutator->heap, &mutator->satb);
    mutator_publish_barrier_counts(mutator);
    background_assist_queues(mutator);
}

void mutator_flush_dirty_cards(struct mutator *mutator)
{
    remembered_take_cards(mutator->heap, &mutator->dirty_cards);
    mutator_publish_barrier_counts(mutator);
    background_assist_queues(mutator);
}
