/* top: a table of the tenants' activity, live or once. */
#include "base/clock.h"
#include "client/vmctl/activity.h"
#include "client/vmctl/commands.h"
#include "client/vmctl/output/json.h"
#include "client/vmctl/output/screen.h"
#include "client/vmctl/output/table.h"
#include "client/vmctl/output/text.h"
#include "client/vmctl/pages.h"
#include "config/name.h"

#include <stdlib.h>
#include <unistd.h>

enum { LINES_ABOVE_ROWS = 2, SHORTEST_NAME = 8, LONGEST_WAIT_MS = 60000 };

/* Static, so that release_top finds it after a failure. */
static struct {
    struct reading earlier, later;
    struct arena frame;
    enum activity_column order;
    size_t first_row, page_rows;
} top;

static void release_top(void)
{
    screen_close();
    tenure_free(top.earlier.list);
    tenure_free(top.later.list);
    arena_close(&top.frame);
}

static enum activity_column chosen_order(struct cli *cli)
{
    const char *name = cli_flag(cli, FLAG_SORT), *known = "";
    if (!name)
        return COLUMN_CPU;
    for (enum activity_column column = 0; column < COLUMN_COUNT; column++) {
        const char *heading = activity_columns[column].heading;
        const char *word = arena_format(&cli->arena, "%.*s", (int)strcspn(heading, "/"), heading);
        if (strcasecmp(name, word) == 0 || strcasecmp(name, heading) == 0)
            return column;
        known = arena_format(&cli->arena, "%s%s%s", known, column ? ", " : "", word);
    }
    cli_fail_usage(cli, "--sort: expected one of %s, not \"%s\"", known, name);
}

static void take_reading(struct cli *cli)
{
    Tenure__V1__ListTenantsRequest request = TENURE__V1__LIST_TENANTS_REQUEST__INIT;
    request.with_stats = true;
    if (cli->flags[FLAG_TENANT].count)
        request.name = cli_flag(cli, FLAG_TENANT);
    Tenure__V1__ListTenantsResponse *list = pages_read_all(cli, "ListTenants", &request.base);
    cli->reply = NULL;
    tenure_free(top.earlier.list);
    top.earlier = top.later;
    top.later = (struct reading){list, clock_now()};
}

static struct activity *current_rows(void)
{
    arena_close(&top.frame);
    return activity_between(&top.frame, &top.earlier, &top.later, top.order);
}

/* A tenant that takes no calls has its state beside its name, where no terminal is too narrow for it. */
static const char *label_of(const Tenure__V1__Tenant *tenant, int longest_name)
{
    bool is_well = strcmp(tenant->state, "running") == 0 || strcmp(tenant->state, "idle") == 0;
    const char *name = strlen(tenant->name) > (size_t)longest_name
                           ? arena_format(&top.frame, "%.*s+", longest_name - 1, tenant->name)
                           : tenant->name;
    return is_well ? name : arena_format(&top.frame, "%s (%s)", name, tenant->state);
}

static struct table current_table(int longest_name)
{
    const struct activity *rows = current_rows();
    const char *cells[1 + COLUMN_COUNT] = {"TENANT"};
    for (enum activity_column column = 0; column < COLUMN_COUNT; column++)
        cells[1 + column] = arena_format(&top.frame, ">%6s", activity_columns[column].heading);
    struct table table = table_open(&top.frame, cells, COUNT_OF(cells));
    for (size_t i = 0; i < top.later.list->n_tenants; i++) {
        struct figure figures[COLUMN_COUNT];
        cells[0] = label_of(rows[i].tenant, longest_name);
        for (enum activity_column column = 0; column < COLUMN_COUNT; column++) {
            figures[column] = activity_columns[column].format(rows[i].values[column]);
            cells[1 + column] = figures[column].text;
        }
        table_add_row(&table, cells, COUNT_OF(cells));
    }
    return table;
}

static json_t *current_json(void)
{
    const struct activity *rows = current_rows();
    json_t *tenants = json_array();
    for (size_t i = 0; i < top.later.list->n_tenants; i++) {
        json_t *row = json_pack("{s:s, s:s}", "name", rows[i].tenant->name, "state", rows[i].tenant->state);
        for (enum activity_column column = 0; column < COLUMN_COUNT; column++)
            json_object_set_new(row, activity_columns[column].json_name, json_real(rows[i].values[column]));
        json_array_append_new(tenants, row);
    }
    return json_pack("{s:o}", "tenants", tenants);
}

static void draw(void)
{
    struct screen_size size = screen_clear();
    struct table table = current_table((int)MAX(size.columns / 3, SHORTEST_NAME));
    size_t tenants = top.later.list->n_tenants, columns = table_columns_within(&table, size.columns);
    top.page_rows = size.rows - MIN(size.rows, LINES_ABOVE_ROWS);
    top.first_row = MIN(top.first_row, tenants - MIN(tenants, top.page_rows));
    screen_write_line(0,
                      arena_format(&top.frame, "%zu tenant%s by %s. Keys: q, arrows.", tenants, tenants == 1 ? "" : "s",
                                   activity_columns[top.order].heading),
                      false);
    screen_write_line(1, table_format_row(&table, 0, columns), true);
    for (size_t i = 0; i < top.page_rows && top.first_row + i < tenants; i++)
        screen_write_line(LINES_ABOVE_ROWS + i, table_format_row(&table, 1 + top.first_row + i, columns), false);
}

/* Returns false to quit. */
static bool obey(enum screen_key key)
{
    switch (key) {
    case SCREEN_LEFT: top.order = (top.order + COLUMN_COUNT - 1) % COLUMN_COUNT; break;
    case SCREEN_RIGHT: top.order = (top.order + 1) % COLUMN_COUNT; break;
    case SCREEN_UP: top.first_row -= MIN(top.first_row, 1); break;
    case SCREEN_DOWN: top.first_row++; break;
    case SCREEN_PAGE_UP: top.first_row -= MIN(top.first_row, top.page_rows); break;
    case SCREEN_PAGE_DOWN: top.first_row += top.page_rows; break;
    case SCREEN_QUIT: return false;
    case SCREEN_NO_KEY: break;
    }
    return true;
}

static void show_live(struct cli *cli, int64_t interval)
{
    screen_open(cli);
    int64_t left;
    do {
        if (clock_now() - top.later.time >= interval)
            take_reading(cli);
        draw();
        left = MAX(interval - (clock_now() - top.later.time), 0);
    } while (obey(screen_show_and_wait((int)MIN(left / NS_PER_MS + 1, LONGEST_WAIT_MS))));
}

static void print_once(void)
{
    struct table table = current_table(NAME_LONGEST);
    size_t columns = table_columns_within(&table, isatty(STDOUT_FILENO) ? text_width() : SIZE_MAX);
    for (size_t row = 0; row <= top.later.list->n_tenants; row++)
        puts(table_format_row(&table, row, columns));
}

static bool has_terminal(void)
{
    const char *terminal = getenv("TERM");
    return isatty(STDIN_FILENO) && isatty(STDOUT_FILENO) && terminal && strcmp(terminal, "dumb") != 0;
}

void command_top(struct cli *cli)
{
    int64_t interval = (int64_t)cli_quantity(cli, FLAG_INTERVAL, QUANTITY_DURATION, NS_PER_SECOND);
    bool is_live = has_terminal() && !cli->wants_json && !cli_flag(cli, FLAG_ONCE);
    top.order = chosen_order(cli);
    top.frame = arena_open_beside(&cli->arena);
    cli->clean_up = release_top;

    take_reading(cli);
    int64_t first_wait = is_live ? MIN(interval, NS_PER_SECOND / 4) : interval;
    nanosleep(&(struct timespec){first_wait / NS_PER_SECOND, first_wait % NS_PER_SECOND}, NULL);
    take_reading(cli);
    if (is_live) {
        show_live(cli, interval);
    } else if (cli->wants_json) {
        json_print(cli, current_json());
    } else {
        print_once();
    }
}
