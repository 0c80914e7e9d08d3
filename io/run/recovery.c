#include "io/run/recovery.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#include "io/run/outputs.h"

static const char *path_of(const tg_run_folder *folder, int which)
{
    const tg_path *const paths[] = {
        [TG_LAST] = &folder->last, [TG_PREVIOUS] = &folder->previous, [TG_BEST] = &folder->best};
    return paths[which]->text;
}

/* As rank 0 sees it. */
static bool exists(const char *path, const tg_comm *comm)
{
    return tg_comm_sum(comm, !comm->rank && !access(path, F_OK));
}

typedef struct {
    tg_recovery *recovery;
    const tg_comm *comm;
    char faults[TG_KEPT_CHECKPOINTS][TG_MESSAGE_SIZE]; /* empty for a file that is missing, or will do */
} search;

/* Takes the checkpoint if it will do and is the newest so far. Fails only where no other can help. */
static tg_status consider(search *s, const char *path, int which)
{
    tg_recovery *r = s->recovery;
    tg_checkpoint_header header = {0};
    if (!exists(path, s->comm)) return TG_OK;
    tg_status status = tg_checkpoint_verify(path, s->comm, &r->damaged[which]);
    if (status && !r->damaged[which]) return status;
    if (!status) status = tg_checkpoint_read_header(&header, path, s->comm);
    if (!status && which == TG_BEST) r->kept_epoch = header.epoch;
    if (status) snprintf(s->faults[which], sizeof s->faults[which], "%s", tg_message());
    if (status || (r->path && header.steps <= r->header.steps)) {
        tg_checkpoint_header_release(&header);
        return TG_OK;
    }
    tg_checkpoint_header_release(&r->header);
    r->header = header;
    r->path = path;
    return TG_OK;
}

/* A summary that can't be read matters only where no checkpoint shows that the folder is a run's. */
static tg_status read_summary(tg_recovery *recovery, const tg_run_folder *folder, const tg_comm *comm)
{
    if (!exists(folder->summary.text, comm)) return TG_OK;
    if (!tg_comm_agree(comm, tg_results_read(folder->summary.text, &recovery->summary))) return TG_OK;
    json_decref(recovery->summary);
    recovery->summary = NULL;
    return exists(folder->last.text, comm) ? TG_OK : TG_BAD_INPUT;
}

tg_status tg_recovery_find(tg_recovery *recovery, const tg_run_folder *folder, const tg_comm *comm)
{
    const char *place = folder->path;
    search s = {.recovery = recovery, .comm = comm};
    tg_status status = read_summary(recovery, folder, comm);
    for (int which = 0; !status && which < TG_KEPT_CHECKPOINTS; which++)
        if (which != TG_PREVIOUS || !recovery->path) status = consider(&s, path_of(folder, which), which);
    for (int which = 0; !status && which < TG_KEPT_CHECKPOINTS; which++) {
        if (!*s.faults[which]) continue;
        if (recovery->path)
            tg_comm_note(comm, "warning: %s", s.faults[which]);
        else
            status = tg_fail(TG_BAD_INPUT,
                             "%s; no other checkpoint will do, so remove the folder %s to start again",
                             s.faults[which], place);
    }
    return status;
}

static tg_status set_aside(const char *path)
{
    tg_path aside;
    const tg_status status = tg_path_format(&aside, "%s.damaged", path);
    if (status) return status;
    unlink(aside.text); /* a rename does nothing if both names are links to one file */
    return rename(path, aside.text) ? tg_fail(TG_FAILED, "cannot rename %s: %s", path, strerror(errno))
                                    : TG_OK;
}

tg_status tg_recovery_apply(const tg_recovery *recovery, const tg_run_folder *folder, const tg_comm *comm)
{
    tg_status status = TG_OK;
    for (int which = 0; !comm->rank && !status && which < TG_KEPT_CHECKPOINTS; which++)
        if (recovery->damaged[which]) status = set_aside(path_of(folder, which));
    if (!comm->rank && !status && recovery->path && recovery->path != folder->last.text)
        status = tg_file_duplicate(recovery->path, folder->last.text);
    return tg_comm_agree(comm, status);
}

void tg_recovery_release(tg_recovery *recovery)
{
    tg_checkpoint_header_release(&recovery->header);
    json_decref(recovery->summary);
}
