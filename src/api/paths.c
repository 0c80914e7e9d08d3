#include "api/paths.h"

#include <string.h>
#include <strings.h>
#include <unistd.h>

const char *tg_weights_path(const char *path, tg_path *room)
{
    static const char *const checkpoints[] = {"best.h5", "last.h5"};
    for (int i = 0; path && i < TG_COUNT(checkpoints); i++)
        if (!tg_path_format(room, "%s/%s", path, checkpoints[i]) && !access(room->text, F_OK))
            return room->text;
    return path;
}

void tg_warn_of_ending(const char *output, const char *format)
{
    static const struct {
        const char *ending, *format; /* NULL for one that is never written */
    } endings[] = {{".h5", "HDF5"}, {".hdf5", "HDF5"}, {".csv", "CSV"},    {".txt", "CSV"}, {".tsv", NULL},
                   {".json", NULL}, {".jsonl", NULL},  {".npy", NULL},     {".npz", NULL},  {".pt", NULL},
                   {".pkl", NULL},  {".xlsx", NULL},   {".parquet", NULL}, {".gz", NULL},   {".zst", NULL}};
    const char *ending = output ? strrchr(output, '.') : NULL;
    for (int i = 0; ending && i < TG_COUNT(endings); i++) {
        const bool fits = endings[i].format && !strcmp(endings[i].format, format);
        if (!fits && !strcasecmp(ending, endings[i].ending))
            tg_note("warning: %s is %s, despite its ending", output, format);
    }
}
