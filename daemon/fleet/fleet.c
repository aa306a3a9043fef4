/* The round of surveys: gather what is wanted, read off the loop, apply, and wake the waiters. */
#include "daemon/fleet/fleet.h"

#include "base/text.h"
#include "config/host.h"
#include "config/quantity.h"
#include "config/version.h"
#include "daemon/base/log.h"
#include "daemon/fleet/unload.h"
#include "daemon/store/last_use.h"
#include "daemon/tenant/restore.h"

#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

#define LONGEST_LAG NS_PER_SECOND
#define WAITING_TRAFFIC (64 * MIB)
enum { SURVEY_INTERVAL_MS = 250, MOST_WAITERS = 8192, MOST_KNOWN_HOSTS = 16384 };

/* It goes on while the machine is suspended. */
static int64_t now(void)
{
    return clock_read(CLOCK_BOOTTIME);
}

static struct fleet *fleet_of(struct work *work)
{
    return CONTAINER_OF(work, struct fleet, work);
}

/* ---- Standing */

enum fleet_standing fleet_standing(const struct fleet *fleet)
{
    int64_t lag = fleet->confirmed_at ? now() - fleet->confirmed_at : INT64_MAX;
    if (lag < LONGEST_LAG)
        return FLEET_CURRENT;
    if (!fleet->is_away)
        return FLEET_BEHIND;
    return lag < (*fleet->config)->store_grace ? FLEET_AWAY : FLEET_LAPSED;
}

bool fleet_check_grace(const struct fleet *fleet, struct fault *fault)
{
    if (fleet_standing(fleet) != FLEET_LAPSED)
        return true;
    return fault_set(fault, FAULT_UNAVAILABLE,
                     "the database in `store` has been away for longer than `store_grace`, %s",
                     quantity_format(QUANTITY_DURATION, (*fleet->config)->store_grace).text);
}

bool fleet_knows_host(const struct fleet *fleet, const char *host)
{
    return name_set_has(&fleet->known_hosts, host);
}

static void note_outcome(struct fleet *fleet, const struct fault *fault)
{
    if (fault && !fleet->is_away)
        log_line("error", "cannot follow the fleet: %s", fault->message);
    if (!fault && fleet->is_away)
        log_line("daemon", "the database in `store` is back");
    fleet->is_away = fault != NULL;
}

/* ---- Gathering */

static void want_hex(struct name_set *set, const char *text, size_t size)
{
    if (text && strlen(text) == size && strspn(text, "0123456789abcdef") == size)
        name_set_add(set, text);
}

/* With each wildcard that covers it. */
static void want_host(struct name_set *hosts, const char *host)
{
    char wildcard[HOST_NAME_SIZE + 1] = "*";
    name_set_add(hosts, host);
    for (const char *suffix = host; *suffix;) {
        suffix = strchrnul(suffix + 1, '.');
        memcpy(wildcard + 1, suffix, strlen(suffix) + 1);
        name_set_add(hosts, wildcard);
    }
}

static void want_hosts(struct name_set *hosts, const char *setting)
{
    struct host host;
    for (struct bytes item; option_list_next(&setting, &item);)
        if (host_parse_pattern(item, &host))
            name_set_add(hosts, host.name);
}

/* A survey has room for one page. */
static void want_page(struct survey *survey, const char *after, uint32_t size)
{
    if (size == 0 || survey->page_size || (*after && !name_is_valid(after))) {
        survey->wants_all_tenants = true;
        return;
    }
    TEXT_COPY(survey->page_after, after);
    survey->page_size = (int64_t)size + 1;
}

static void add_wants(struct fleet *fleet, const struct fleet_wants *wants)
{
    struct survey *survey = &fleet->survey;
    if (wants->tenant && name_is_valid(wants->tenant))
        name_set_add(&survey->tenants, wants->tenant);
    want_hex(&survey->tokens, wants->token_hash, DIGEST_SIZE - 1);
    want_hex(&survey->token_ids, wants->token_id, TOKEN_ID_SIZE - 1);
    if (wants->host)
        want_host(&survey->hosts, wants->host);
    if (wants->hosts)
        want_hosts(&survey->hosts, wants->hosts);
    if (wants->all_tenants)
        want_page(survey, wants->page_after, wants->page_size);
    survey->wants_all_tokens |= wants->all_tokens;
    survey->counts_tenants |= wants->tenant_count;
    fleet->wants_members |= wants->members;
}

static void want_all_loaded(struct fleet *fleet)
{
    INDEX_EACH(tenant, &fleet->registry->tenants, struct tenant)
        name_set_add(&fleet->survey.tenants, tenant->name);
    INDEX_EACH(token, &fleet->registry->stored_tokens, struct token)
        name_set_add(&fleet->survey.tokens, token->hash);
    fleet->survey.have_hosts_changed = true;
}

static void want_overdue(struct fleet *fleet)
{
    name_set_free(&fleet->overdue);
    fleet->overdue = fleet->fresh_overdue;
    fleet->fresh_overdue = (struct name_set){0};
    INDEX_EACH(name, &fleet->overdue.names, char)
        name_set_add(&fleet->survey.tenants, name);
}

static bool is_announcement_due(const struct fleet *fleet)
{
    return !fleet->announced_at || fleet->began_at - fleet->announced_at >= MEMBERS_INTERVAL_MS * NS_PER_MS;
}

/* Only while the store is there to load them from again. */
static void unload_if_due(struct fleet *fleet)
{
    if (is_announcement_due(fleet) && !fleet->is_away && unload_idle_tenants(fleet->registry, fleet->pinned))
        name_set_free(&fleet->known_hosts);
}

static bool gather(struct work *work)
{
    struct fleet *fleet = fleet_of(work);
    fleet->began_at = now();
    fleet->survey.since = fleet->revision;
    fleet->survey.since_history = fleet->history;
    fleet->wants_members = false;
    if (!fleet->keeps_pin)
        *fleet->pinned = 0;
    unload_if_due(fleet);
    want_overdue(fleet);
    LIST_EACH(waiter, &fleet->waiting, struct fleet_waiter, link) {
        list_remove(&waiter->link);
        list_append(&fleet->served, &waiter->link);
    }
    LIST_EACH(waiter, &fleet->served, struct fleet_waiter, link)
        add_wants(fleet, &waiter->wants);
    if (fleet->must_reload)
        want_all_loaded(fleet);
    return true;
}

/* ---- Reading */

/* A store that is full can still be followed. */
static void announce_if_due(struct fleet *fleet)
{
    struct fault ignored;
    if (!is_announcement_due(fleet) || !members_announce(fleet->store, &fleet->self, &ignored))
        return;
    if (last_use_note_uptime(fleet->store, &fleet->fresh_overdue, &ignored))
        fleet->announced_at = fleet->began_at;
}

static bool read_store(struct work *work)
{
    struct fleet *fleet = fleet_of(work);
    struct restoration restoration = {&fleet->fresh, fleet->queue.loop};
    if (!survey_run(fleet->store, &fleet->survey, &restore_visitor, &restoration, &work->fault))
        return false;
    announce_if_due(fleet);
    return fleet->wants_members ? members_list(fleet->store, &fleet->self, &fleet->fresh_members, &work->fault) : true;
}

/* ---- Applying */

static void note_hosts(struct fleet *fleet)
{
    if (fleet->survey.have_hosts_changed || fleet->known_hosts.names.count >= MOST_KNOWN_HOSTS)
        name_set_free(&fleet->known_hosts);
    LIST_EACH(waiter, &fleet->served, struct fleet_waiter, link) {
        if (waiter->wants.host)
            name_set_add(&fleet->known_hosts, waiter->wants.host);
    }
}

static void note_counts(struct fleet *fleet)
{
    size_t stored = fleet->survey.tenant_count, loaded = fleet->registry->tenants.count;
    if (fleet->survey.counts_tenants)
        fleet->registry->unloaded_tenants = stored - MIN(stored, loaded);
    if (!fleet->wants_members)
        return;
    buffer_free(&fleet->members);
    fleet->members = fleet->fresh_members;
    fleet->fresh_members = (struct buffer){0};
}

static void note_overdue(const struct fleet *fleet)
{
    INDEX_EACH(name, &fleet->overdue.names, char) {
        struct tenant *tenant = index_find(&fleet->registry->tenants, name);
        if (!tenant)
            continue;
        tenant->may_have_idle_timeouts = true;
        tenant->called_at = clock_now(); /* So that it stays until they have gone. */
    }
}

/* If the pinned tenant was passed over, the next survey covers the same changes again. */
static bool apply(struct fleet *fleet, struct fault *fault)
{
    const struct survey *survey = &fleet->survey;
    struct mirror mirror = {fleet->registry, fleet->supervisor, *fleet->config, survey, &fleet->fresh, fleet->pinned};
    if (!mirror_apply(&mirror, fault))
        return false;
    note_hosts(fleet);
    note_counts(fleet);
    note_overdue(fleet);
    fleet->confirmed_at = fleet->began_at;
    if (!name_set_has(&survey->read_tenants, fleet->pinned)) {
        fleet->revision = survey->revision;
        fleet->must_reload = false;
    }
    return true;
}

static void wake_waiters(struct fleet *fleet, const struct fault *fault)
{
    for (struct fleet_waiter *waiter; (waiter = LIST_FRONT(&fleet->served, struct fleet_waiter, link));) {
        fleet_cancel(fleet, waiter);
        waiter->done(waiter, fault);
    }
}

static void conclude(struct fleet *fleet, bool has_read, struct fault *fault)
{
    bool succeeded = has_read ? apply(fleet, fault) : false;
    note_outcome(fleet, succeeded ? NULL : fault);
    if (has_read && (fleet->survey.revision != fleet->survey.since || fleet->survey.have_hosts_changed))
        fleet->review(fleet);
    wake_waiters(fleet, succeeded ? NULL : fault);
}

static void begin_survey(struct fleet *fleet);

static void finish(struct work *work, bool succeeded)
{
    struct fleet *fleet = fleet_of(work);
    bool has_gap = succeeded && fleet->survey.has_gap;
    if (has_gap) {
        fleet->revision = fleet->survey.revision;
        fleet->history = fleet->survey.history;
        fleet->must_reload = true;
    } else {
        conclude(fleet, succeeded, &work->fault);
    }
    survey_free(&fleet->survey);
    registry_free(&fleet->fresh);
    buffer_free(&fleet->fresh_members);
    fleet->is_busy = false;
    if (has_gap || fleet->waiter_count)
        begin_survey(fleet);
}

static void begin_survey(struct fleet *fleet)
{
    static const struct work_steps steps = {gather, read_store, finish};
    if (fleet->is_busy || fleet->is_paused)
        return;
    fleet->is_busy = true;
    work_queue_submit(&fleet->queue, &fleet->work, &steps);
}

/* ---- Waiting */

bool fleet_check_room(const struct fleet *fleet, struct fault *fault)
{
    if (fleet->waiter_count < MOST_WAITERS)
        return true;
    return fault_set(fault, FAULT_UNAVAILABLE, "too many calls are waiting for the database in `store`");
}

void fleet_wait(struct fleet *fleet, struct fleet_waiter *waiter)
{
    list_append(&fleet->waiting, &waiter->link);
    fleet->waiter_count++;
    begin_survey(fleet);
}

void fleet_cancel(struct fleet *fleet, struct fleet_waiter *waiter)
{
    list_remove(&waiter->link);
    fleet->waiter_count--;
}

void fleet_resume(struct fleet *fleet)
{
    if (fleet->waiter_count)
        begin_survey(fleet);
}

/* ---- Starting and stopping */

static void on_tick(uv_timer_t *timer)
{
    struct fleet *fleet = CONTAINER_OF(timer, struct fleet, timer);
    bool had_lapsed = fleet->has_lapsed;
    fleet->has_lapsed = fleet_standing(fleet) == FLEET_LAPSED;
    if (fleet->has_lapsed && !had_lapsed) {
        log_line("error", "refusing calls until the database in `store` is back");
        fleet->review(fleet);
    }
    begin_survey(fleet);
}

static bool describe_self(struct member *self, struct fault *fault)
{
    uint8_t id[sizeof self->id / 2];
    if (getrandom(id, sizeof id, 0) != sizeof id)
        return fault_set(fault, FAULT_INTERNAL, "cannot get random bytes: %s", strerror(errno));
    text_hex(self->id, id, sizeof id);
    gethostname(self->host, sizeof self->host - 1);
    TEXT_COPY(self->version, TENURE_VERSION);
    self->pid = getpid();
    return true;
}

bool fleet_init(struct fleet *fleet, uv_loop_t *loop, struct fault *fault)
{
    /* The usual four, and one for each connection, since all three can be waiting for a silent server. */
    setenv("UV_THREADPOOL_SIZE", "7", false);
    uv_timer_init(loop, &fleet->timer);
    work_queue_init(&fleet->queue, loop);
    list_init(&fleet->waiting);
    list_init(&fleet->served);
    fleet->traffic.limit = WAITING_TRAFFIC;
    fleet->revision = INT64_MAX; /* So the first survey finds a gap, and the declared tenants are loaded. */
    return describe_self(&fleet->self, fault);
}

void fleet_start(struct fleet *fleet)
{
    uv_timer_start(&fleet->timer, on_tick, 0, SURVEY_INTERVAL_MS);
}

void fleet_stop(struct fleet *fleet)
{
    uv_timer_stop(&fleet->timer);
}

void fleet_close(struct fleet *fleet)
{
    struct fault fault;
    if (!fleet->is_away && !members_leave(fleet->store, &fleet->self, &fault))
        log_line("error", "cannot leave the fleet's list of daemons: %s", fault.message);
    buffer_free(&fleet->members);
    name_set_free(&fleet->known_hosts);
    name_set_free(&fleet->overdue);
    name_set_free(&fleet->fresh_overdue);
}
