/* profile: a summary of a tenant's samples, or files for other tools. */
#include "client/vmctl/commands.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/samples.h"
#include "client/vmctl/output/saving.h"
#include "client/vmctl/output/table.h"
#include "client/vmctl/output/text.h"

#include <stdlib.h>
#include <unistd.h>

enum { USUAL_FUNCTIONS = 20 };

struct tally {
    const char *function;
    uint64_t self, total;
    const Tenure__V1__ProfileSample *counted_in; /* A recursive function counts once in a stack. */
};

/* The samples come from a tenant's worker, which is not trusted. */
static void check_indexes(struct cli *cli, const Tenure__V1__ProfileResponse *profile)
{
    for (size_t i = 0; i < profile->n_samples; i++)
        for (size_t depth = 0; depth < profile->samples[i]->n_stack; depth++)
            if (profile->samples[i]->stack[depth] >= profile->n_functions)
                cli_fail(cli, "the profile names a function that it does not list");
}

static int compare_tallies(const void *first, const void *second)
{
    const struct tally *a = first, *b = second;
    if (a->self != b->self)
        return a->self > b->self ? -1 : 1;
    return a->total != b->total ? (a->total > b->total ? -1 : 1) : strcmp(a->function, b->function);
}

static void count_sample(struct tally *tallies, const Tenure__V1__ProfileSample *sample)
{
    for (size_t depth = 0; depth < sample->n_stack; depth++) {
        struct tally *tally = &tallies[sample->stack[depth]];
        tally->self += depth == 0 ? sample->count : 0;
        tally->total += tally->counted_in != sample ? sample->count : 0;
        tally->counted_in = sample;
    }
}

static void print_summary(struct cli *cli, const Tenure__V1__ProfileResponse *profile)
{
    struct tally *tallies = ARENA_ARRAY(&cli->arena, struct tally, profile->n_functions);
    for (size_t i = 0; i < profile->n_functions; i++)
        tallies[i].function = profile->functions[i];
    uint64_t samples = 0;
    for (size_t i = 0; i < profile->n_samples; i++) {
        count_sample(tallies, profile->samples[i]);
        samples += profile->samples[i]->count;
    }
    printf("%s samples in %s%s\n", figure_number(samples).text, figure_duration(profile->duration_ns).text,
           samples ? "" : ": no guest was running");
    if (!samples)
        return;
    qsort(tallies, profile->n_functions, sizeof *tallies, compare_tallies);
    struct table table = TABLE_OPEN(&cli->arena, ">SELF", ">TOTAL", "FUNCTION");
    for (size_t i = 0; i < profile->n_functions && (i < USUAL_FUNCTIONS || cli_flag(cli, FLAG_ALL)); i++)
        TABLE_ROW(&table, figure_percent((double)tallies[i].self / (double)samples).text,
                  figure_percent((double)tallies[i].total / (double)samples).text, tallies[i].function);
    table_print_fitted(&table);
}

static void save_scratch(struct cli *cli, const char *path)
{
    if (cli->scratch.failed)
        cli_fail(cli, "out of memory");
    saving_begin(cli, path, SAVING_ORDINARY);
    saving_write(cli, buffer_bytes(&cli->scratch));
    saving_finish(cli);
}

void command_profile(struct cli *cli)
{
    const char *pprof = cli_flag(cli, FLAG_PPROF), *folded = cli_flag(cli, FLAG_FOLDED);
    Tenure__V1__ProfileRequest request = TENURE__V1__PROFILE_REQUEST__INIT;
    request.duration_ms = MIN(cli_milliseconds(cli, FLAG_DURATION, 0), UINT32_MAX);
    request.hertz = MIN(cli_quantity(cli, FLAG_HERTZ, QUANTITY_COUNT, 0), UINT32_MAX);
    Tenure__V1__ProfileResponse *profile = cli_call(cli, "Profile", &request.base);
    check_indexes(cli, profile);
    if (pprof) {
        samples_encode_pprof(&cli->arena, profile, cli_scratch(cli));
        save_scratch(cli, pprof);
    }
    if (folded) {
        samples_fold(profile, cli_scratch(cli));
        save_scratch(cli, folded);
    }
    bool has_used_stdout = (pprof && saving_is_stdout(pprof)) || (folded && saving_is_stdout(folded));
    if (!has_used_stdout && !json_handles(cli, &profile->base))
        print_summary(cli, profile);
}
