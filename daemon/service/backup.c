/* Backup. SQLite makes a copy beside the database, which is then sent a chunk at a time as the client reads. */
#include "daemon/service/change.h"
#include "daemon/service/services.h"
#include "daemon/store/store.h"

#include <errno.h>
#include <unistd.h>

struct backup {
    struct change change;
    int file;
    size_t size;
    uint8_t chunk[256 * KIB];
};

static struct backup *backup_of(struct work *work)
{
    return CONTAINER_OF(work, struct backup, change.work);
}

static void end(struct backup *backup, bool succeeded)
{
    if (backup->file >= 0)
        close(backup->file);
    struct rpc *rpc = change_end(&backup->change, succeeded);
    if (rpc)
        rpc_finish(rpc);
}

static bool check_possible(struct work *work)
{
    const struct change *change = &backup_of(work)->change;
    if (change->rpc->is_abandoned)
        return fault_set(&work->fault, FAULT_CANCELLED, "the client has left");
    if (change->daemon->fleet)
        return fault_set(&work->fault, FAULT_PRECONDITION, "the store is in PostgreSQL: back it up with pg_dump");
    if (store_is_on_disk(change->daemon->store))
        return true;
    return fault_set(&work->fault, FAULT_PRECONDITION, "there is nothing to copy: the daemon has no `state_dir`");
}

static bool read_chunk(struct work *work)
{
    struct backup *backup = backup_of(work);
    if (backup->file < 0)
        backup->file = store_backup(backup->change.daemon->store, &work->fault);
    if (backup->file < 0)
        return false;
    ssize_t size = read(backup->file, backup->chunk, sizeof backup->chunk);
    if (size < 0)
        return fault_set(&work->fault, FAULT_INTERNAL, "cannot read the copy: %s", strerror(errno));
    backup->size = size;
    return true;
}

static void send_chunk(struct work *work, bool succeeded);

static void ask_for_chunk(struct rpc *rpc)
{
    static const struct work_steps steps = {check_possible, read_chunk, send_chunk};
    rpc_stop_listening(rpc);
    work_queue_submit(&daemon_of(rpc)->backups, &((struct backup *)rpc->state)->change.work, &steps);
}

static void on_abandoned(struct rpc *rpc, enum fault_kind cause)
{
    (void)cause;
    ask_for_chunk(rpc);
}

static void send_chunk(struct work *work, bool succeeded)
{
    static const struct rpc_hooks hooks = {.drained = ask_for_chunk, .abandoned = on_abandoned};
    struct backup *backup = backup_of(work);
    struct rpc *rpc = backup->change.rpc;
    if (!succeeded || !backup->size) {
        end(backup, succeeded);
        return;
    }
    Tenure__V1__BackupChunk chunk = TENURE__V1__BACKUP_CHUNK__INIT;
    chunk.data = (ProtobufCBinaryData){backup->size, backup->chunk};
    rpc_send(rpc, &chunk.base);
    rpc->hooks = &hooks;
    if (rpc->is_abandoned)
        ask_for_chunk(rpc);
}

void serve_backup(struct rpc *rpc, const void *message)
{
    (void)message;
    struct backup *backup = change_new(rpc, sizeof *backup, "back up");
    if (!backup)
        return;
    backup->file = -1;
    ask_for_chunk(rpc);
}
