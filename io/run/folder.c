#include "io/run/folder.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Sets `*exists`. Without `resume`, anything but a lock is in the way. */
static tg_status check_unused(const char *folder, bool resume, bool held, bool *exists)
{
    DIR *listing = opendir(folder);
    *exists = listing != NULL;
    if (!listing)
        return errno == ENOENT
                   ? TG_OK
                   : tg_fail(TG_BAD_INPUT, "%s can't be the run folder: %s", folder, strerror(errno));
    bool empty = true;
    for (const struct dirent *entry; empty && (entry = readdir(listing));)
        empty = !strcmp(entry->d_name, ".") || !strcmp(entry->d_name, "..") ||
                !strcmp(entry->d_name, TG_LOCK_NAME);
    closedir(listing);
    if (empty || resume) return TG_OK;
    tg_lock_holder holder;
    if (!held && tg_lock_peek(folder, &holder))
        return tg_fail(TG_BAD_INPUT,
                       "the run folder %s exists and is not empty, and may be in use by %s; choose another "
                       "with {output}, or "
                       "go on with {resume} once that has ended",
                       folder, holder.text);
    return tg_fail(
        TG_BAD_INPUT,
        "the run folder %s exists and is not empty; go on with {resume}, choose another with {output}, or "
        "remove it",
        folder);
}

/* Whether two paths name one place, which need not exist yet. */
static bool same_place(const char *first, const char *second)
{
    tg_path folders[2], names[2], resolved[2];
    for (int i = 0; i < 2; i++) {
        if (tg_path_format(&folders[i], "%s", i ? second : first)) return false;
        names[i] = folders[i];
        if (!realpath(dirname(folders[i].text), resolved[i].text)) resolved[i] = folders[i];
    }
    return !strcmp(resolved[0].text, resolved[1].text) &&
           !strcmp(basename(names[0].text), basename(names[1].text));
}

/* It may lie in the run folder, which doesn't exist yet. */
tg_status tg_run_folder_check_trace(const tg_run_folder *folder, const char *path, bool replace)
{
    const char *run_folder = folder->path;
    tg_path parent;
    const tg_status status = tg_path_format(&parent, "%s", path);
    if (status) return status;
    if (!access(path, F_OK) && !replace)
        return tg_fail(TG_BAD_INPUT, "{trace}: %s exists; choose another name", path);
    const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path, *dot = strrchr(name, '.');
    if (!*name || same_place(path, run_folder))
        return tg_fail(TG_BAD_INPUT, "{trace}: %s is a folder; name a file, such as trace.json in it", path);
    if (!strcmp(name, "summary.json") || !strcmp(name, "report.html") || !strcmp(name, "tensorboard") ||
        (dot && !strcmp(dot, ".h5")))
        return tg_fail(TG_BAD_INPUT, "{trace}: %s could be one of the run's own files; call it trace.json",
                       path);
    return same_place(dirname(parent.text), run_folder) ? TG_OK : tg_output_check(path, replace);
}

static tg_status claim(tg_run_folder *folder, bool resume)
{
    bool exists = false;
    const tg_status status = check_unused(folder->path, resume, folder->lock.held, &exists);
    return status || !exists || !resume ? status : tg_lock_take(&folder->lock, folder->path);
}

tg_status tg_run_folder_claim(tg_run_folder *folder, const char *path, bool resume, const tg_comm *comm)
{
    tg_path *const paths[] = {&folder->last, &folder->previous, &folder->best, &folder->scores,
                              &folder->summary};
    static const char *const names[] = {"last.h5", "previous.h5", "best.h5", "scores.h5", "summary.json"};
    tg_status status = TG_OK;
    folder->path = path;
    for (int i = 0; !status && i < TG_COUNT(paths); i++)
        status = tg_path_format(paths[i], "%s/%s", folder->path, names[i]);
    return tg_comm_agree(comm, status || comm->rank ? status : claim(folder, resume));
}

/* Whether a name begins like one of a run's own files. */
static bool is_own(const char *name)
{
    static const char *const own[] = {"last.h5",      "previous.h5", "best.h5",     "scores.h5",
                                      "summary.json", "results.h5",  "report.html", "data.h5"};
    for (int i = 0; i < TG_COUNT(own); i++)
        if (!strncmp(name, own[i], strlen(own[i]))) return true;
    return false;
}

/* Those that a killed job left. */
static void remove_temp_files(const char *folder)
{
    DIR *listing = opendir(folder);
    if (!listing) return;
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_own(entry->d_name) && tg_is_temp_file(entry->d_name))
            unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
}

tg_status tg_run_folder_open(tg_run_folder *folder)
{
    if (folder->lock.held) {
        remove_temp_files(folder->path);
        return TG_OK;
    }
    /* Set-up may have taken long enough for another job to use the folder. */
    bool exists = false;
    tg_status status = tg_folder_create(folder->path);
    if (!status) status = tg_lock_take(&folder->lock, folder->path);
    return status ? status : check_unused(folder->path, false, true, &exists);
}

void tg_run_folder_release(tg_run_folder *folder)
{
    tg_lock_release(&folder->lock);
}
