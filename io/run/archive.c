#include "io/run/archive.h"

#include <dirent.h>
#include <unistd.h>

#include "io/run/epochs.h"
#include "io/run/increments.h"

/* The file that follows the first `count` epochs or increments. */
static tg_status name_file(tg_path *path, const char *folder, int64_t count)
{
    return tg_path_format(path, "%s/archive/%06lld.h5", folder, (long long)count + 1);
}

/* Creates the archive's folder, or removes the temporary files that a killed job left there. */
static tg_status prepare_folder(const char *path)
{
    DIR *listing = opendir(path);
    if (!listing) return tg_folder_create(path);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (tg_is_temp_file(entry->d_name)) unlinkat(dirfd(listing), entry->d_name, 0);
    closedir(listing);
    return TG_OK;
}

tg_status tg_archive_extend(tg_results *results, const char *folder, const tg_checkpoint_header *header,
                            const tg_comm *comm)
{
    tg_path path;
    tg_checkpoint *file = NULL;
    tg_status status = tg_path_format(&path, "%s/archive", folder);
    if (!status && !comm->rank) status = prepare_folder(path.text);
    status = tg_comm_agree(comm, status ? status : name_file(&path, folder, results->archived));
    if (!status) status = tg_checkpoint_create(&file, path.text, header, comm);
    if (!status)
        status = results->increments ? tg_increments_write(file, results->increments, results->archived, comm)
                                     : tg_epochs_write(file, results, comm);
    status = tg_checkpoint_close(file, status);
    if (!status) results->archived = tg_results_count(results);
    return status;
}

static tg_status read_figures(tg_results *results, const char *path, const tg_comm *comm)
{
    return tg_comm_agree(comm, results->increments ? tg_increments_read(path, results->increments)
                                                   : tg_epochs_read(path, results));
}

static tg_status read_next_file(tg_results *results, const char *folder, const tg_comm *comm)
{
    const int64_t before = tg_results_count(results);
    tg_path path;
    tg_status status = name_file(&path, folder, before);
    if (!status) status = tg_checkpoint_verify(path.text, comm, NULL);
    if (!status) status = read_figures(results, path.text, comm);
    if (status || (tg_results_count(results) > before && tg_results_count(results) <= results->archived))
        return status;
    return tg_fail(TG_BAD_INPUT, "%s is of another run", path.text);
}

tg_status tg_archive_read(tg_results *results, const char *folder, const char *path,
                          const tg_checkpoint_header *header, const tg_comm *comm)
{
    results->archived = tg_max(0, json_integer_value(json_object_get(header->progress, "archived")));
    tg_status status = TG_OK;
    while (!status && tg_results_count(results) < results->archived)
        status = read_next_file(results, folder, comm);
    if (!status) return read_figures(results, path, comm);
    return tg_fail(status,
                   "%s; the run's earlier figures are kept there, so restore that file, or start another run "
                   "from these weights with {init}",
                   tg_message());
}
