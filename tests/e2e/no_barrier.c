/* Linked into a worker in place of the change barrier's logging, to show that the model test notices. */
#include "runtime/exec/change_log.h"

void ignore_change(struct thread *thread, gc_ref object, uint32_t chunk) __asm__("__wrap_change_log_note");

void ignore_change(struct thread *thread, gc_ref object, uint32_t chunk)
{
    (void)thread, (void)object, (void)chunk;
}
