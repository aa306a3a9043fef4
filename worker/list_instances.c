/* ListInstances, which merges the stored instances with the volatile ones. A page's token is the name of the last
 * instance on the page before. */
#include "worker/inspection.h"
#include "worker/instances.h"
#include "worker/memory_use.h"
#include "worker/requests.h"
#include "worker/state.h"

enum { MOST_IN_ONE_READ = 1000 };

struct listing {
    struct inspection inspection;
    VECTOR(Tenure__V1__Instance *) stored; /* One more than the page has room for, if there are so many. */
    const State__Answer *read;
};

static size_t page_size_of(const struct listing *listing)
{
    const Tenure__V1__ListInstancesRequest *request = listing->inspection.job.request;
    return request->page_size ? request->page_size : SIZE_MAX - 1;
}

/* ---- Reading the store */

static char *copy_text(struct arena *arena, const char *text)
{
    return arena_copy(arena, text, strlen(text) + 1);
}

static void keep_what_was_read(void *context)
{
    struct listing *listing = context;
    struct arena *arena = &listing->inspection.arena;
    for (size_t i = 0; i < listing->read->n_instances; i++) {
        const State__Instance *stored = listing->read->instances[i];
        Tenure__V1__Instance *entry = message_new(arena, &tenure__v1__instance__descriptor);
        entry->name = copy_text(arena, stored->name);
        entry->instance_id = copy_text(arena, stored->id);
        entry->module = copy_text(arena, stored->module);
        entry->digest = copy_text(arena, stored->digest);
        entry->stopped = copy_text(arena, stored->stopped);
        entry->calls = stored->calls;
        entry->created_unix_ms = stored->created_unix_ms;
        entry->idle_timeout_ms = stored->idle_timeout_ms;
        entry->state_bytes = stored->state_bytes;
        VECTOR_PUSH(arena, &listing->stored, entry);
    }
}

static bool read_stored(struct listing *listing, struct fault *fault)
{
    struct job *job = &listing->inspection.job;
    State__List head = STATE__LIST__INIT;
    head.after = ((const Tenure__V1__ListInstancesRequest *)job->request)->page_token;
    while (listing->stored.count <= page_size_of(listing)) {
        size_t before = listing->stored.count;
        head.limit = MIN(page_size_of(listing) + 1 - before, MOST_IN_ONE_READ);
        struct store_answer answer;
        if (!store_ask(job, STORE_REQUEST(LIST, list, &head), &answer, fault))
            return false;
        listing->read = answer.head;
        bool is_kept = arena_run(&listing->inspection.arena, keep_what_was_read, listing, fault);
        store_answer_free(&answer);
        if (!is_kept || listing->stored.count - before < head.limit)
            return is_kept;
        head.after = VECTOR_LAST(&listing->stored)->name;
    }
    return true;
}

/* ---- Merging */

static Tenure__V1__Instance *describe_volatile(struct arena *arena, struct named_instance *named)
{
    Tenure__V1__Instance *entry = message_new(arena, &tenure__v1__instance__descriptor);
    entry->name = named->name;
    entry->instance_id = named->id;
    entry->module = named->label.name;
    entry->digest = named->label.digest;
    entry->stopped = named->stopped;
    entry->calls = named->calls;
    entry->created_unix_ms = named->created_unix_ms;
    entry->idle_timeout_ms = named->idle_timeout_ms;
    entry->memory_bytes = named->memory_bytes;
    entry->volatile_ = true;
    entry->in_memory = !named->stopped[0];
    return entry;
}

/* The store hears of calls only with a change. */
static Tenure__V1__Instance *complete_stored(const struct index *table, Tenure__V1__Instance *entry)
{
    const struct named_instance *named = index_find(table, entry->name);
    if (named && !list_is_empty(&named->in_resident) && strcmp(named->id, entry->instance_id) == 0) {
        entry->calls = named->calls;
        entry->memory_bytes = named->memory_bytes;
        entry->in_memory = true;
    }
    return entry;
}

struct merge {
    struct listing *listing;
    const struct index *table;
    size_t in_table, in_stored;
};

static Tenure__V1__Instance *take_next(struct merge *merge)
{
    const struct index *table = merge->table;
    struct listing *listing = merge->listing;
    while (merge->in_table < table->count && !named_instance_is_surely_volatile(table->items[merge->in_table]))
        merge->in_table++;
    struct named_instance *named = merge->in_table < table->count ? table->items[merge->in_table] : NULL;
    Tenure__V1__Instance *stored =
        merge->in_stored < listing->stored.count ? listing->stored.items[merge->in_stored] : NULL;
    if (stored && (!named || strcmp(stored->name, named->name) < 0)) {
        merge->in_stored++;
        return complete_stored(table, stored);
    }
    merge->in_table++;
    return named ? describe_volatile(&listing->inspection.arena, named) : NULL;
}

static const ProtobufCMessage *build(struct inspection *inspection)
{
    struct arena *arena = &inspection->arena;
    struct listing *listing = (struct listing *)inspection;
    struct worker *worker = inspection->job.worker;
    const struct index *table = &worker->instances.by_name;
    const Tenure__V1__ListInstancesRequest *request = inspection->job.request;
    size_t page_size = MIN(page_size_of(listing), table->count + listing->stored.count);
    Tenure__V1__ListInstancesResponse *response = message_new(arena, &tenure__v1__list_instances_response__descriptor);
    response->instances = ARENA_ARRAY(arena, Tenure__V1__Instance *, page_size);
    struct merge merge = {listing, table, index_position_after(table, request->page_token)};
    for (Tenure__V1__Instance *entry; (entry = take_next(&merge));) {
        if (response->n_instances == page_size) {
            response->next_page_token = response->instances[page_size - 1]->name;
            break;
        }
        response->instances[response->n_instances++] = entry;
    }
    response->memory = memory_use_describe(arena, worker->vm);
    return &response->base;
}

/* The response points into the table until it has been encoded. */
static bool run(struct job *job, struct fault *fault)
{
    if (job->worker->store.is_open && !read_stored((struct listing *)job, fault))
        return false;
    worker_lock(job->worker);
    bool succeeded = inspection_respond(job, build, fault);
    worker_unlock(job->worker);
    return succeeded;
}

const struct job_type list_instances_job = INSPECTION_JOB(list_instances, struct listing, run);
