/* What an append takes from its data set. */
#include "io/text/state.h"

#include <inttypes.h>

#include "base/names.h"
#include "io/hdf5/h5_texts.h"

static tg_status load_shape(tg_base *base, const char *path)
{
    tg_dataset *dataset = NULL;
    tg_status status = tg_dataset_open(&dataset, path, NULL);
    if (status) return status;
    base->shape = *tg_dataset_shape_of(dataset);
    base->numbered = !base->shape.has_names;
    tg_time last = 0;
    status = tg_dataset_read_times(dataset, base->shape.events - 1, 1, &last);
    base->last = tg_clock_stamp(base->shape.clock, last);
    tg_dataset_close(dataset);
    if (!status && base->shape.has_negatives)
        return tg_fail(TG_BAD_INPUT,
                       "%s stores a negative for each event, which new events would lack; remove "
                       "/events/negative to append to it",
                       path);
    if (!status && base->shape.nodes >= INT32_MAX)
        return tg_fail(TG_BAD_INPUT, "%s has too many nodes to append to; the limit is 2^31 - 2", path);
    return status;
}

static tg_status load_sides(tg_import_state *import, tg_h5_file *file)
{
    const tg_node nodes = import->base.shape.nodes;
    import->base.sides = tg_arena_take(&import->arena, nodes, 1);
    const tg_status status = tg_arena_status(&import->arena, "the nodes");
    if (status || !import->staging.bipartite) return status;
    const tg_h5_array sides = tg_h5_array_open(file, "/nodes/side");
    if (sides.rank != 1 || sides.rows < nodes)
        return tg_fail(TG_BAD_INPUT, "%s: /nodes/side must hold 0 or 1 for each node", file->path.text);
    return tg_h5_read(&sides, 0, nodes, H5T_NATIVE_UINT8, import->base.sides);
}

static tg_status load_ids(tg_import_state *import, tg_h5_file *file)
{
    tg_base *base = &import->base;
    tg_arena arena = {0};
    tg_texts names = {0};
    tg_status status = load_sides(import, file);
    if (!status) status = tg_h5_read_texts(file, "/nodes/name", &arena, &names);
    for (tg_node node = 0; !status && node < base->shape.nodes; node++) {
        const int side = base->sides[node] = base->sides[node] != 0;
        int32_t code = 0;
        status = tg_dictionary_add(&import->staging.ids[side], names.texts[node], &code);
        if (!status && code != base->known_ids[side]++)
            status = tg_fail(TG_BAD_INPUT,
                             "%s: /nodes/name[%" PRId64 "] is '%.60s' like an earlier one, so ids "
                             "can't tell its nodes apart",
                             file->path.text, node, names.texts[node]);
    }
    tg_arena_release(&arena);
    return status;
}

static tg_status load_texts(tg_import_state *import, tg_h5_file *file, const char *name, tg_dictionary *into)
{
    tg_texts list;
    tg_status status = tg_h5_read_texts(file, name, &import->arena, &list);
    for (int32_t i = 0, code = 0; !status && i < list.count; i++)
        status = tg_dictionary_add(into, list.texts[i], &code);
    return status;
}

/* A choice that the user didn't make now is that of the import. */
static void inherit(tg_h5_file *file, const char *name, const char *const *choices, int *choice)
{
    char text[16];
    if (!*choice && tg_h5_get_text(file, TG_IMPORT_GROUP, name, text, sizeof text) &&
        tg_names_find(choices, text, name, choice))
        *choice = 0;
}

bool tg_import_rounds_labels(tg_h5_file *file, const tg_dataset_shape *shape)
{
    const bool imported =
        tg_h5_has(file, TG_IMPORT_GROUP) && tg_h5_has_attribute(file, TG_IMPORT_GROUP, "input");
    return imported ? !tg_h5_has_attribute(file, TG_IMPORT_GROUP, "exact_labels") : !shape->has_wide_labels;
}

/* Features that the record doesn't account for are plain numbers. */
static tg_status load_schemas(tg_import_state *import, tg_h5_file *file)
{
    const tg_dataset_shape *shape = &import->base.shape;
    const tg_missing missing = (tg_missing)import->settings.missing;
    tg_status status = tg_schema_load(&import->edges, file, TG_IMPORT_GROUP);
    if (!status && import->edges.fields.width != shape->edge_dim)
        status = tg_schema_reset(&import->edges, shape->edge_dim);
    if (!status) status = tg_fields_set_missing(&import->edges.fields, missing, import->output);
    int width = 0;
    for (int i = 0; !status && i < TG_NODE_FILES; i++) {
        status = tg_schema_load(&import->node_schemas[i], file, tg_node_files[i].group);
        width += import->node_schemas[i].fields.width;
    }
    for (int i = 0; !status && i < TG_NODE_FILES; i++) {
        tg_import_schema *schema = &import->node_schemas[i];
        if (width != shape->node_dim)
            status = tg_schema_reset(schema, i == TG_OF_NODES ? shape->node_dim : 0);
        if (!status) status = tg_fields_set_missing(&schema->fields, missing, import->output);
    }
    return status;
}

static tg_status load_record(tg_import_state *import, tg_h5_file *file)
{
    tg_import_settings *settings = &import->settings;
    int no_comments = 0;
    inherit(file, "quotes", tg_quotes_names, &settings->quotes);
    inherit(file, "missing", tg_missing_names, &settings->missing);
    tg_h5_get(file, TG_IMPORT_GROUP, "no_comments", H5T_NATIVE_INT, &no_comments);
    settings->no_comments |= no_comments != 0;
    tg_status status = load_schemas(import, file);
    import->staging.bipartite = !import->base.numbered && tg_h5_has(file, "/nodes/side");
    import->base.rounds_labels = tg_import_rounds_labels(file, &import->base.shape);
    const tg_open_dataset *open = import->base.open;
    if (open) {
        if (!status) status = tg_dictionary_extend(&import->classes, open->classes);
        return status ? status : tg_type_names_copy(&import->staging.type_names, open->types);
    }
    if (!status) status = load_texts(import, file, TG_CLASSES_ARRAY, &import->classes);
    if (!status) status = tg_type_names_load(&import->staging.type_names, file, &import->base.shape);
    if (!status) status = load_texts(import, file, TG_IMPORT_GROUP "/inputs", &import->inputs);
    if (!status && !import->base.numbered) status = load_ids(import, file);
    return status;
}

tg_status tg_import_load_base(tg_import_state *import)
{
    const tg_open_dataset *open = import->base.open;
    if (open)
        import->base = (tg_base){open->shape, open->last, .numbered = !open->shape.has_names, .open = open};
    tg_status status = open ? TG_OK : load_shape(&import->base, import->output);
    if (status) return status;
    tg_h5_file own, *file = open ? open->file : &own;
    if (open)
        tg_h5_resume(file);
    else
        status = tg_h5_open(file, import->output, NULL);
    if (!status) status = load_record(import, file);
    import->base.classes = import->classes.count;
    import->staging.whole_times = import->base.shape.clock.integer;
    import->staging.real_times = !import->staging.whole_times;
    import->staging.has_labels = import->base.shape.has_labels;
    import->staging.has_types = import->base.shape.types > 0;
    import->staging.has_outcomes = import->base.shape.has_outcomes;
    if (!status && import->base.numbered)
        tg_note("%s has no names, so an id is a node's number", import->output);
    if (!open) return tg_h5_close(file, status);
    tg_h5_suspend(file);
    return status ? status : file->status;
}
