/* Backup. SQLite makes a copy beside the database, which is then sent a piece at a time as the client reads. */
#include "daemon/service/change.h"
#include "daemon/service/services.h"
#include "daemon/store/store.h"

#include <errno.h>
#include <unistd.h>

struct backup {
    struct change change;
    int file;
    size_t size;
    uint8_t piece[256 * KIB];
};

static struct backup *backup_of(struct job *job)
{
    return CONTAINER_OF(job, struct backup, change.job);
}

static void end(struct backup *backup, bool succeeded)
{
    if (backup->file >= 0)
        close(backup->file);
    struct rpc *rpc = change_end(&backup->change, succeeded);
    if (rpc)
        rpc_finish(rpc);
}

static bool check_possible(struct job *job)
{
    const struct change *change = &backup_of(job)->change;
    if (change->rpc->is_abandoned)
        return fault_set(&job->fault, FAULT_CANCELLED, "the client has left");
    return change->daemon->store ||
           fault_set(&job->fault, FAULT_PRECONDITION, "there is nothing to copy: the daemon has no `state_dir`");
}

static bool read_piece(struct job *job)
{
    struct backup *backup = backup_of(job);
    if (backup->file < 0)
        backup->file = store_backup(backup->change.daemon->store, &job->fault);
    if (backup->file < 0)
        return false;
    ssize_t size = read(backup->file, backup->piece, sizeof backup->piece);
    backup->size = size;
    return size >= 0 || fault_set(&job->fault, FAULT_INTERNAL, "cannot read the copy: %s", strerror(errno));
}

static void send_piece(struct job *job, bool succeeded);

static void ask_for_piece(struct rpc *rpc)
{
    static const struct job_steps steps = {check_possible, read_piece, send_piece};
    rpc_stop_listening(rpc);
    lane_submit(&rpc->daemon->backups, &((struct backup *)rpc->state)->change.job, &steps);
}

static void on_abandoned(struct rpc *rpc, enum fault_kind cause)
{
    (void)cause;
    ask_for_piece(rpc);
}

static void send_piece(struct job *job, bool succeeded)
{
    static const struct rpc_hooks hooks = {.drained = ask_for_piece, .abandoned = on_abandoned};
    struct backup *backup = backup_of(job);
    struct rpc *rpc = backup->change.rpc;
    if (!succeeded || !backup->size) {
        end(backup, succeeded);
        return;
    }
    Tenure__V1__BackupChunk chunk = TENURE__V1__BACKUP_CHUNK__INIT;
    chunk.data = (ProtobufCBinaryData){backup->size, backup->piece};
    rpc_send(rpc, &chunk.base);
    rpc->hooks = &hooks;
    if (rpc->is_abandoned)
        ask_for_piece(rpc);
}

void serve_backup(struct rpc *rpc, const void *message)
{
    (void)message;
    struct backup *backup = change_new(rpc, sizeof *backup, "back up");
    if (!backup)
        return;
    backup->file = -1;
    ask_for_piece(rpc);
}
