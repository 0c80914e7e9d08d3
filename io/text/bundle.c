#include "io/text/bundle.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

/* The names of a layout's events, and what they may end in. */
static const char tgl_name[] = "edges.csv", dyglib_name[] = "ml_*.csv", tgb_name[] = "tgbl-*_edgelist*.csv";
static const char *const packings[] = {"", ".gz", ".bz2", ".xz", ".zst", ".zip", NULL};

static bool matches(const char *name, const char *pattern)
{
    for (const char *const *packing = packings; *packing; packing++) {
        char whole[64];
        snprintf(whole, sizeof whole, "%s%s", pattern, *packing);
        if (!fnmatch(whole, name, 0)) return true;
    }
    return false;
}

/* Leaves `found` empty if the folder has no such file, and refuses two. */
static tg_status find_in_folder(const char *folder, const char *pattern, tg_path *found)
{
    struct dirent **entries = NULL;
    const int count = scandir(folder, &entries, NULL, alphasort);
    if (count < 0) return tg_fail(TG_BAD_INPUT, "cannot read %s: %s", folder, strerror(errno));
    const char *slash = folder[strlen(folder) - 1] == '/' ? "" : "/";
    tg_status status = TG_OK;
    for (int i = 0; i < count; i++) {
        const char *name = entries[i]->d_name;
        if (!status && matches(name, pattern))
            status = *found->text ? tg_fail(TG_BAD_INPUT, "%s and %s both hold events; name the one to read",
                                            found->text, name)
                                  : tg_path_format(found, "%s%s%s", folder, slash, name);
        free(entries[i]);
    }
    free((void *)entries);
    return status;
}

static tg_status find_events(const char *folder, tg_path *events)
{
    const char *const patterns[] = {tgl_name, tgb_name, dyglib_name};
    for (int i = 0; i < TG_COUNT(patterns); i++) {
        const tg_status status = find_in_folder(folder, patterns[i], events);
        if (status || *events->text) return status;
    }
    return tg_fail(
        TG_BAD_INPUT,
        "cannot read %s: it is a folder, with no %s (TGL, MSPipe), %s (DyGLib) or %s (TGB); name the "
        "files with the events",
        folder, tgl_name, dyglib_name, tgb_name);
}

/* The first file that is the first `length` bytes of `stem`, then `name`, then one of `endings`. */
static void find_sibling(tg_path *found, const char *stem, size_t length, const char *name,
                         const char *const *endings)
{
    for (; *endings; endings++)
        if (!tg_path_format(found, "%.*s%s%s", (int)length, stem, name, *endings) &&
            !access(found->text, F_OK))
            return;
    *found->text = '\0';
}

static void find_tgl_siblings(tg_bundle *bundle, size_t folder_length, bool wanted)
{
    static const char *const arrays[] = {".npy", ".pt", NULL};
    tg_path *const paths[] = {&bundle->edge_features, &bundle->node_features, &bundle->labels};
    find_sibling(paths[0], bundle->events.text, folder_length, "edge_features", arrays);
    find_sibling(paths[1], bundle->events.text, folder_length, "node_features", arrays);
    find_sibling(paths[2], bundle->events.text, folder_length, "labels.csv", packings);
    for (int i = 0; !wanted && i < TG_COUNT(paths); i++) {
        if (*paths[i]->text) tg_note("note: %s is not read; name the folder to have it", paths[i]->text);
        *paths[i]->text = '\0';
    }
}

static void find_dyglib_siblings(tg_bundle *bundle, size_t stem_length)
{
    static const char *const arrays[] = {".npy", NULL};
    find_sibling(&bundle->edge_features, bundle->events.text, stem_length, "", arrays);
    find_sibling(&bundle->node_features, bundle->events.text, stem_length, "_node", arrays);
    bundle->padded = true;
}

/* TGB reads each of its files by the places of the columns. Those in JODIE's form have two sides. */
static void describe_tgb(tg_bundle *bundle, const char *name)
{
    static const char jodie_form[] = "src,dst,time,label,feature:*";
    static const struct {
        const char *start, *columns;
    } sets[] = {{"tgbl-review_", "time,src,dst,feature"},
                {"tgbl-coin_", "time,src,dst,feature"},
                {"tgbl-comment_", "time,src,dst,feature:2,skip:*"},
                {"tgbl-flight_", "time,src,dst,skip:2"},
                {"tgbl-wiki_", jodie_form},
                {"tgbl-subreddit_", jodie_form},
                {"tgbl-lastfm_", jodie_form},
                {"tgbl-uci_", jodie_form},
                {"tgbl-enron_", jodie_form}};
    for (int i = 0; i < TG_COUNT(sets); i++) {
        if (strncmp(name, sets[i].start, strlen(sets[i].start)) != 0) continue;
        bundle->columns = sets[i].columns;
        bundle->bipartite = sets[i].columns == jodie_form;
        tg_note("%s: a TGB edge list, whose negatives scripts/tgb_negatives.py adds", bundle->events.text);
    }
}

tg_status tg_bundle_find(tg_bundle *bundle, const char *input, const tg_import_settings *settings)
{
    *bundle = (tg_bundle){0};
    struct stat facts;
    const bool folder = strcmp(input, "-") != 0 && !stat(input, &facts) && S_ISDIR(facts.st_mode);
    const tg_status status =
        folder ? find_events(input, &bundle->events) : tg_path_format(&bundle->events, "%s", input);
    if (status) return status;
    const char *path = bundle->events.text, *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;
    if (matches(name, tgb_name)) describe_tgb(bundle, name);
    if (settings->no_siblings) return TG_OK;
    if (matches(name, tgl_name)) find_tgl_siblings(bundle, (size_t)(name - path), folder);
    if (matches(name, dyglib_name)) find_dyglib_siblings(bundle, (size_t)(strstr(name, ".csv") - path));
    return TG_OK;
}
