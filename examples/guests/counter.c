/* A reactor in C: a module with functions to call and no main. A named instance keeps `total` between calls.
 *
 *   clang --target=wasm32-wasi -mexec-model=reactor -O2 -o counter.wasm examples/guests/counter.c
 *   vmctl compile counter.wasm && vmctl instance create visits counter && vmctl exec --instance visits add 5
 */
#include <stdint.h>

static int64_t total;

__attribute__((export_name("add"))) int64_t add(int64_t amount)
{
    return total += amount;
}
