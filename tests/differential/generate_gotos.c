/* Gotos as Go's compiler writes them: a loop around a br_table on a local. They make cycles that nest, overlap and have
 * several ways in. Each jump takes one of a few turns that the loop is given. */
#include "tests/differential/generator.h"

enum { TURNS = 8 };

static void write_turn(struct generator *g, const struct gotos *gotos)
{
    write_text(g, "(i32.gt_s (local.tee %u (i32.sub (local.get %u) (i32.const 1))) (i32.const 0))", gotos->turns,
               gotos->turns);
}

static void write_goto(struct generator *g, uint32_t label, bool is_conditional)
{
    const struct gotos *gotos = &g->labels[label].gotos;
    write_text(g, is_conditional ? "(if %c (then (br_if $l%u (i32.eqz " : "(block (block (br_if $l%u (i32.eqz ", label);
    write_turn(g, gotos);
    if (one_in(g, 30))
        write_text(g, ")) (local.set %u %i)", gotos->state);
    else
        write_text(g, ")) (local.set %u (i32.const %u))", gotos->state,
                   one_in(g, 3) ? gotos->current : below(g, gotos->cases + 1));
    write_text(g, " (br $states%u)))", label);
}

/* From any depth, to a case of any loop around it. */
bool go_to(struct generator *g, wasm_type type)
{
    (void)type;
    EACH_FROM_RANDOM(g, label, g->label_count) {
        if (g->labels[label].gotos.cases) {
            write_goto(g, label, true);
            return true;
        }
    }
    return false;
}

void write_states(struct generator *g, uint32_t state)
{
    uint32_t label = open_label(g, &(struct types){0}, true);
    struct gotos *gotos = &g->labels[label].gotos;
    *gotos = (struct gotos){.state = state, .turns = add_local(g, WASM_I32), .cases = 2 + below(g, 4)};
    write_text(g, "(block $l%u (local.set %u (i32.const %u)) (loop $states%u ", label, gotos->turns, TURNS, label);
    for (uint32_t i = 0; i < gotos->cases; i++)
        write_text(g, "(block ");
    write_text(g, "(br_table");
    for (uint32_t i = 0; i < gotos->cases; i++)
        write_text(g, " %u", one_in(g, 8) ? below(g, gotos->cases) : i);
    write_text(g, " (local.get %u))", state);
    g->repeats *= TURNS;
    for (; gotos->current < gotos->cases; gotos->current++) {
        write_text(g, g->has_long_loops && one_in(g, 4) ? ") (call $settle)" : ")");
        write_text(g, one_in(g, 2) ? "%S" : "(call $mix_i32 %i)");
        if (!one_in(g, 3))
            write_goto(g, label, true);
        if (one_in(g, 4))
            write_goto(g, label, false);
    }
    g->repeats /= TURNS;
    write_text(g, "))");
    close_label(g);
}

bool go_through_states(struct generator *g, wasm_type type)
{
    (void)type;
    if (g->repeats * TURNS > MOST_REPEATS)
        return false;
    uint32_t state = any_local(g, WASM_I32, true);
    if (state == WASM_NO_INDEX || !one_in(g, 4)) {
        state = add_local(g, WASM_I32);
        if (one_in(g, 3))
            write_text(g, "(local.set %u %i)", state);
        else
            write_text(g, "(local.set %u (i32.const %u))", state, below(g, 4));
    }
    write_states(g, state);
    return true;
}
