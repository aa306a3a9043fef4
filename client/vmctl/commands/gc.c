/* gc and logs. */
#include "client/vmctl/commands.h"
#include "client/vmctl/output/figure.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/stats.h"
#include "client/vmctl/output/text.h"
#include "config/counters.h"
#include "proto/message.h"

#include <inttypes.h>

void command_gc_stats(struct cli *cli)
{
    Tenure__V1__GetGcStatsRequest request = TENURE__V1__GET_GC_STATS_REQUEST__INIT;
    Tenure__V1__GcStats *stats = cli_call(cli, "GetGcStats", &request.base);
    if (!json_handles(cli, &stats->base))
        stats_print(stdout, stats);
}

void command_gc_run(struct cli *cli)
{
    Tenure__V1__CollectRequest request = TENURE__V1__COLLECT_REQUEST__INIT;
    request.kind = cli_operand(cli, 0);
    enum collection_kind kind;
    struct fault fault;
    if (request.kind && !collection_kind_parse(request.kind, &kind, &fault))
        cli_fail_usage(cli, "%s", fault.message);
    Tenure__V1__CollectResponse *reply = cli_call(cli, "Collect", &request.base);
    if (!json_handles(cli, &reply->base))
        printf("collected in %s: %s -> %s\n", figure_duration(reply->elapsed_ns).text,
               figure_size(reply->before_bytes).text, figure_size(reply->after_bytes).text);
}

static void print_pause(const Tenure__V1__GcEvent *event)
{
    text_print(stdout, "%s  #%-5s %-7s %7s  %7s -> %-7s  %s", figure_instant(event->unix_ms).text,
               figure_number(event->sequence).text, event->kind, figure_duration(event->pause_ns).text,
               figure_size(event->before_bytes).text, figure_size(event->after_bytes).text, event->cause);
    for (size_t i = 0; i < event->n_phases; i++)
        text_print(stdout, "%s%s %s", i ? ", " : ": ", event->phases[i]->name,
                   figure_duration(event->phases[i]->ns).text);
    putchar('\n');
}

void command_gc_log(struct cli *cli)
{
    Tenure__V1__WatchGcRequest request = TENURE__V1__WATCH_GC_REQUEST__INIT;
    request.follow = cli_flag(cli, FLAG_FOLLOW) != NULL;
    cli_subscribe(cli, "WatchGc", &request.base);
    for (Tenure__V1__GcEvent *event; (event = cli_receive(cli)); cli_flush(cli))
        if (!json_handles(cli, &event->base))
            print_pause(event);
}

/* Every line gets the prefix, so that a guest cannot forge an entry. */
static void print_entry(const Tenure__V1__LogEntry *entry)
{
    char prefix[512], call[32] = "";
    if (entry->call_id)
        snprintf(call, sizeof call, "call %" PRIu64 "  ", entry->call_id);
    snprintf(prefix, sizeof prefix, "%s  %s  %s%.400s%s", figure_instant(entry->unix_ms).text, entry->kind, call,
             entry->source, *entry->source ? ": " : "");
    text_print_lines(stdout, prefix, entry->text.len ? bytes_of_field(entry->text) : bytes_of_string("\n"));
}

void command_logs(struct cli *cli)
{
    Tenure__V1__GetLogsRequest request = TENURE__V1__GET_LOGS_REQUEST__INIT;
    request.follow = cli_flag(cli, FLAG_FOLLOW) != NULL;
    cli_subscribe(cli, "GetLogs", &request.base);
    for (Tenure__V1__LogEntry *entry; (entry = cli_receive(cli)); cli_flush(cli))
        if (!json_handles(cli, &entry->base))
            print_entry(entry);
}
