#include "io/text/import.h"

#include <math.h>
#include <sys/stat.h>
#include <unistd.h>

#include "io/hdf5/h5_copy.h"
#include "io/text/state.h"

const char *const tg_delimiter_names[] = {"auto",  "tab",    "semicolon", "pipe",
                                          "comma", "blanks", "colons",    NULL};
const char *const tg_decimal_names[] = {"auto", "point", "comma", NULL};
const char *const tg_quotes_names[] = {"auto", "csv", "none", "backslash", NULL};
const char *const tg_missing_names[] = {"refuse", "zero", "mean", NULL};
const char *const tg_late_names[] = {"refuse", "drop", "clamp", NULL};

static const double usual_training_share = 0.7;

/* A damaged file that is named like a data set is left for its reader to explain. */
bool tg_import_applies(const char *path)
{
    static const char *const endings[] = {".h5", ".hdf5", NULL};
    struct stat facts;
    if (!strcmp(path, "-")) return true;
    if (stat(path, &facts)) return false;
    if (!S_ISREG(facts.st_mode)) return true;
    const char *ending = strrchr(path, '.');
    if (ending && tg_is_one_of(ending, endings)) return false;
    tg_h5_lock();
    const bool is_text = H5Fis_hdf5(path) == 0;
    tg_h5_unlock();
    return is_text;
}

bool tg_import_origin(const char *path, tg_path *input)
{
    tg_h5_file file;
    *input = (tg_path){""};
    const bool imported = !tg_h5_open(&file, path, NULL) && tg_h5_has(&file, TG_IMPORT_GROUP);
    const bool marked =
        imported && tg_h5_get_text(&file, TG_IMPORT_GROUP, "run_input", input->text, sizeof input->text);
    tg_h5_close(&file, TG_OK);
    return marked;
}

bool tg_import_read_dates(const char *path)
{
    tg_h5_file file;
    tg_path format = {""};
    if (!tg_h5_open(&file, path, NULL) && tg_h5_has(&file, TG_IMPORT_GROUP))
        tg_h5_get_text(&file, TG_IMPORT_GROUP, "time_format", format.text, sizeof format.text);
    tg_h5_close(&file, TG_OK);
    return *format.text;
}

tg_status tg_import_check_source(const tg_import_state *import, const char *path)
{
    const char *output = import->output;
    const bool same = strcmp(path, "-") ? tg_same_file(output, path) : tg_is_open_as(output, STDIN_FILENO);
    return same ? tg_fail(TG_BAD_INPUT, "%s is the input; choose another name for the output", output)
                : TG_OK;
}

tg_import_settings tg_import_side_settings(const tg_import_state *import, const char *path,
                                           const char *columns)
{
    const tg_import_settings *all = &import->settings;
    return (tg_import_settings){.input = path,
                                .columns = columns,
                                .encoding = all->encoding,
                                .decimal = all->decimal,
                                .quotes = all->quotes,
                                .no_comments = all->no_comments,
                                .skip_bad_rows = all->skip_bad_rows};
}

bool tg_import_passes_empty(const tg_import_state *import, const tg_table_layout *layout)
{
    if (!layout->empty || !import->base.shape.events) return false;
    tg_note("note: %s has no rows", layout->sample.name);
    return true;
}

static void destroy(tg_import_state *import)
{
    for (int i = 0; i < TG_NODE_FILES; i++) tg_fields_destroy(&import->node_schemas[i].fields);
    tg_fields_destroy(&import->edges.fields);
    tg_staging_destroy(&import->staging);
    tg_dictionary_destroy(&import->inputs);
    tg_dictionary_destroy(&import->classes);
    tg_dictionary_destroy(&import->label_files);
    tg_arena_release(&import->arena);
}

/* Without splits, the events that `train` takes for that share: up to its quantile, with all ties. */
static int64_t count_training(const tg_import_state *import)
{
    const tg_staging *staging = &import->staging;
    if (import->has_splits) return staging->split[TG_TRAIN_ROWS].count;
    const double share = import->settings.fit_share > 0 ? import->settings.fit_share : usual_training_share;
    int64_t end = tg_min(staging->count, 1 + (int64_t)floor(share * (double)(staging->count - 1) + 1e-6));
    while (end < staging->count && tg_staging_ordinal(staging, end) == tg_staging_ordinal(staging, end - 1))
        end++;
    return end;
}

static tg_status fit_edges(tg_import_state *import)
{
    const tg_import_settings *settings = &import->settings;
    import->training = count_training(import);
    if (!import->base.shape.events && (settings->normalize || settings->missing == TG_MISSING_MEAN))
        tg_note("  features are fitted on the first %s events, which are for training",
                tg_count_text(import->training).text);
    tg_fields_report(&import->edges.fields, "edge");
    return tg_fields_fit(&import->edges.fields, import->staging.order, import->staging.count,
                         import->training, settings->normalize);
}

/* All between the reading of at least one event and the writing. */
static tg_status complete(tg_import_state *import)
{
    tg_status status = tg_staging_sort(&import->staging);
    if (!status) status = tg_staging_number_types(&import->staging, import->base.shape.types);
    if (!status) status = fit_edges(import);
    if (!status) status = tg_import_read_labels(import);
    if (!status) status = tg_import_number_nodes(import);
    if (!status) status = tg_import_drop_overlap(import);
    return status ? status : tg_import_read_node_features(import);
}

tg_status tg_import(const tg_import_settings *settings, const char *path, tg_dataset_shape *shape)
{
    if (settings->bipartite && settings->no_bipartite)
        return tg_fail(TG_BAD_INPUT, "{bipartite} and {no-bipartite} contradict each other");
    tg_import_state import = {
        .settings = *settings, .output = path, .staging.real_times = settings->real_times};
    tg_status status = tg_import_read_events(&import);
    if (!status && !import.staging.count) status = tg_fail(TG_BAD_INPUT, "none of the inputs has any events");
    if (!status) status = complete(&import);
    if (!status) status = tg_import_write(&import, shape);
    destroy(&import);
    return status;
}

tg_status tg_append(const tg_import_settings *settings, const char *path, tg_dataset_shape *before,
                    tg_dataset_shape *after)
{
    tg_import_state import = {.settings = *settings, .output = path};
    int descriptor = -1;
    tg_status status = tg_h5_revision_lock(path, "append to", &descriptor);
    if (!status) status = tg_import_load_base(&import);
    *before = *after = import.base.shape;
    if (!status) status = tg_import_read_events(&import);
    if (!status && import.staging.count) status = complete(&import);
    if (!status && import.staging.count) status = tg_import_write(&import, after);
    destroy(&import);
    if (descriptor >= 0) close(descriptor);
    return status;
}

tg_status tg_import_rows(const tg_import_settings *settings, const tg_open_dataset *dataset,
                         tg_new_rows *rows)
{
    tg_import_state import = {
        .settings = *settings, .output = dataset->file->path.text, .base.open = dataset};
    tg_status status = tg_import_load_base(&import);
    if (!status) status = tg_import_read_events(&import);
    if (!status && import.staging.count) status = complete(&import);
    if (!status && import.staging.count) status = tg_import_collect(&import, rows);
    destroy(&import);
    return status;
}
