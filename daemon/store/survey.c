/* The statements of a survey. */
#include "daemon/store/survey.h"

#include "base/memory.h"
#include "daemon/store/shared_schema.h"
#include "daemon/store/transaction.h"

/* Restoring a dump makes the table anew, and any other restore, or a failover, means another start of a server. */
#define HISTORY "tableoid::bigint + (extract(epoch FROM pg_postmaster_start_time()) * 1000000)::bigint"

static bool read_revision(struct database *database, struct survey *survey, struct fault *fault)
{
    static const char statement[] = "SELECT revision, " HISTORY ", " SHARED_MIGRATION_COUNT " FROM fleet";
    int64_t numbers[3] = {0};
    if (!database_read_numbers(database, statement, NULL, numbers, fault) || !shared_schema_check(numbers[2], fault))
        return false;
    survey->revision = numbers[0];
    survey->history = numbers[1];
    survey->has_gap = survey->history != survey->since_history || survey->revision < survey->since ||
                      survey->revision - survey->since >= SHARED_REVISIONS_KEPT;
    return true;
}

static bool take_change(const struct database_row *row, void *context, struct fault *fault)
{
    (void)fault;
    struct survey *survey = context;
    const char *kind = database_text(row, 0);
    if (strcmp(kind, "host") == 0)
        survey->have_hosts_changed = true;
    else
        name_set_add(strcmp(kind, "token") == 0 ? &survey->read_tokens : &survey->read_tenants, database_text(row, 1));
    return true;
}

static bool read_changes(struct database *database, struct survey *survey, struct fault *fault)
{
    static const char statement[] = "SELECT kind, name FROM changes WHERE revision > ? ORDER BY name";
    if (survey->revision == survey->since)
        return true;
    return database_query(database, statement, CELLS(NUMBER(survey->since)), take_change, survey, fault);
}

static bool take_name(const struct database_row *row, void *names, struct fault *fault)
{
    (void)fault;
    name_set_add(names, database_text(row, 0));
    return true;
}

/* Adds to `wanted` what the statement finds for `clues`, and then all of `wanted` to `read`. */
static bool follow_clues(struct database *database, const char *statement, const struct name_set *clues,
                         struct name_set *wanted, struct name_set *read, struct fault *fault)
{
    struct buffer joined = {0};
    const char *text = name_set_join(clues, &joined);
    bool ok = *text ? database_query(database, statement, CELLS(TEXT(text)), take_name, wanted, fault) : true;
    INDEX_EACH(name, &wanted->names, char)
        name_set_add(read, name);
    read->failed |= joined.failed || wanted->failed;
    buffer_free(&joined);
    return ok;
}

static bool read_page(struct database *database, struct survey *survey, struct fault *fault)
{
    static const char statement[] = "SELECT name FROM tenants WHERE name > ? ORDER BY name LIMIT ?";
    const struct cell *cells = CELLS(TEXT(survey->page_after), NUMBER(survey->page_size));
    return survey->page_size ? database_query(database, statement, cells, take_name, &survey->tenants, fault) : true;
}

static bool choose(struct database *database, struct survey *survey, struct fault *fault)
{
    static const char by_host[] = "SELECT tenant FROM hosts WHERE host = ANY (string_to_array(?, ' '))";
    static const char by_id[] =
        "SELECT hash FROM unnest(string_to_array(?, ' ')) id JOIN tokens ON hash >= id AND hash < id || 'g'";
    if (!read_changes(database, survey, fault) || !read_page(database, survey, fault))
        return false;
    if (!follow_clues(database, by_host, &survey->hosts, &survey->tenants, &survey->read_tenants, fault))
        return false;
    return follow_clues(database, by_id, &survey->token_ids, &survey->tokens, &survey->read_tokens, fault);
}

static bool scan(struct store *store, const struct survey *survey, const struct store_visitor *visitor, void *context,
                 struct fault *fault)
{
    struct buffer tenants = {0}, tokens = {0};
    struct store_selection selection = {name_set_join(&survey->read_tenants, &tenants),
                                        name_set_join(&survey->read_tokens, &tokens)};
    if (survey->wants_all_tenants)
        selection.tenants = NULL;
    if (survey->wants_all_tokens)
        selection.tokens = NULL;
    bool ok = tenants.failed || tokens.failed ? memory_fail(fault)
                                              : store_scan_some(store, selection, visitor, context, fault);
    buffer_free(&tenants);
    buffer_free(&tokens);
    return ok;
}

static bool look(struct store *store, struct survey *survey, const struct store_visitor *visitor, void *context,
                 struct fault *fault)
{
    struct database *database = store->watcher;
    if (!read_revision(database, survey, fault))
        return false;
    if (survey->has_gap)
        return true;
    if (!choose(database, survey, fault) || !scan(store, survey, visitor, context, fault))
        return false;
    if (!survey->counts_tenants)
        return true;
    return database_read_number(database, "SELECT count(*) FROM tenants", &survey->tenant_count, fault);
}

static bool wants_anything(const struct survey *survey)
{
    const struct name_set *sets[] = {&survey->tenants, &survey->tokens, &survey->hosts, &survey->token_ids};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        if (sets[i]->names.count || sets[i]->failed)
            return true;
    return survey->wants_all_tenants || survey->wants_all_tokens || survey->counts_tenants || survey->page_size;
}

bool survey_run(struct store *store, struct survey *survey, const struct store_visitor *visitor, void *context,
                struct fault *fault)
{
    if (!wants_anything(survey)) {
        bool ok = read_revision(store->watcher, survey, fault);
        if (!ok || survey->revision == survey->since)
            return ok;
    }
    if (!database_run(store->watcher, "BEGIN", NULL, fault))
        return false;
    if (look(store, survey, visitor, context, fault))
        return database_run(store->watcher, "COMMIT", NULL, fault);
    database_roll_back(store->watcher);
    return false;
}

void survey_free(struct survey *survey)
{
    struct name_set *sets[] = {&survey->tenants,   &survey->tokens,       &survey->hosts,
                               &survey->token_ids, &survey->read_tenants, &survey->read_tokens};
    for (size_t i = 0; i < COUNT_OF(sets); i++)
        name_set_free(sets[i]);
    *survey = (struct survey){0};
}
