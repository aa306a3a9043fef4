/* GetVmConfig: the table that generated code knows the runtime by, and the settings that steer the engine. */
#include "proto/message.h"
#include "runtime/inspect.h"
#include "worker/inspection.h"
#include "worker/requests.h"
#include "worker/state.h"

struct listing {
    struct arena *arena;
    Tenure__V1__VmConfig *config;
};

static void *add_entry(const struct listing *listing, const char *map, const char *key)
{
    return message_map_add(listing->arena, &listing->config->base, map, key);
}

static void add_table_entry(void *context, enum config_section section, const char *name, uint64_t number)
{
    static const char *const maps[] = {
        [SECTION_FLAGS] = "flags",
        [SECTION_OFFSETS] = "offsets",
        [SECTION_CONSTANTS] = "constants",
        [SECTION_STUBS] = "stubs",
    };
    void *value = add_entry(context, maps[section], name);
    if (section == SECTION_FLAGS)
        *(const char **)value = number ? "true" : "false";
    else
        *(uint64_t *)value = number;
}

static bool steers_engine(const char *key)
{
    return strncmp(key, "gc.", 3) == 0 || strncmp(key, "jit.", 4) == 0;
}

static void add_settings(const struct listing *listing, struct worker *worker)
{
    worker_lock(worker);
    struct settings settings = worker->settings;
    worker_unlock(worker);
    for (const struct option_row *row = settings_table.rows; row < settings_table.rows + settings_table.count; row++)
        if (steers_engine(row->key))
            *(char **)add_entry(listing, "flags", row->key) =
                arena_format(listing->arena, "%s", option_format(row, &settings).text);
}

static const ProtobufCMessage *build(struct inspection *inspection)
{
    struct listing listing = {&inspection->arena, message_new(&inspection->arena, &tenure__v1__vm_config__descriptor)};
    listing.config->architecture = (char *)vm_target_name();
    listing.config->cpu_features = (char **)vm_target_features();
    while (listing.config->cpu_features[listing.config->n_cpu_features])
        listing.config->n_cpu_features++;
    vm_list_config(inspection->job.worker->vm, add_table_entry, &listing);
    add_settings(&listing, inspection->job.worker);
    return &listing.config->base;
}

static bool run(struct job *job, struct fault *fault)
{
    return inspection_respond(job, build, fault);
}

const struct job_type get_vm_config_job = INSPECTION_JOB(get_vm_config, struct inspection, run);
