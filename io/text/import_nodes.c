/* The nodes' numbers, and the features of those that are new. */
#include "io/text/state.h"

#include <inttypes.h>

#include "io/text/table.h"

const tg_node_file_names tg_node_files[] = {
    {TG_IMPORT_GROUP "/node_features", "{node-features}", "{node-columns}"},
    {TG_IMPORT_GROUP "/src_features", "{src-features}", "{src-columns}"},
    {TG_IMPORT_GROUP "/dst_features", "{dst-features}", "{dst-columns}"}};

static uint32_t number_node(tg_import_state *import, int side, uint32_t code)
{
    tg_numbering *nodes = &import->nodes;
    uint32_t *number = &nodes->numbers[side][code];
    if (*number) return *number - 1;
    const char *id = tg_dictionary_text(&import->staging.ids[side], (int32_t)code);
    const tg_open_dataset *open = import->base.open;
    tg_node node = open ? open->find(open->ids, side, id) : TG_NO_NODE;
    if (import->base.numbered) {
        tg_parse_index(id, &node);
    } else if (node == TG_NO_NODE) {
        node = nodes->count;
        nodes->names[node - nodes->first_named] = id;
        nodes->sides[node - nodes->first_named] = (uint8_t)side;
    }
    nodes->count = tg_max(nodes->count, node + 1);
    *number = (uint32_t)node + 1;
    return *number - 1;
}

tg_status tg_import_number_nodes(tg_import_state *import)
{
    const tg_staging *staging = &import->staging;
    const tg_base *base = &import->base;
    tg_numbering *nodes = &import->nodes;
    for (int side = 0; side < 2; side++)
        nodes->numbers[side] = tg_arena_take(&import->arena, staging->ids[side].count, sizeof(uint32_t));
    const tg_node named = (tg_node)staging->ids[0].count + staging->ids[1].count;
    if (!base->numbered) nodes->names = tg_arena_take(&import->arena, named, sizeof *nodes->names);
    if (!base->numbered) nodes->sides = tg_arena_take(&import->arena, named, sizeof *nodes->sides);
    const tg_status status = tg_arena_status(&import->arena, "numbering nodes");
    if (status) return status;

    if (base->numbered || base->open) nodes->first_named = nodes->count = base->shape.nodes;
    for (uint32_t codes[2] = {0}; nodes->count < base->shape.nodes;) {
        const int side = base->sides[nodes->count];
        number_node(import, side, codes[side]++);
    }
    for (int64_t i = 0; i < staging->count; i++) {
        uint32_t *ends = staging->events[i].ends;
        ends[0] = number_node(import, 0, ends[0]);
        ends[1] = number_node(import, staging->bipartite, ends[1]);
        if (i < import->training) nodes->training = nodes->count;
    }
    return TG_OK;
}

typedef struct {
    tg_import_state *import;
    tg_node_file kind;
    const char *path;
    tg_import_schema *schema;
    tg_node first;  /* new node */
    int64_t *rows;  /* by new node */
    int64_t unused; /* rows of ids without events */
} node_file;

static tg_node find_node(const tg_import_state *import, int side, const char *id)
{
    tg_node node = 0;
    if (import->base.numbered)
        return !side && tg_parse_index(id, &node) && node < import->nodes.count ? node : -1;
    const int32_t code = tg_id_find(&import->staging.ids[side], id);
    return code < 0 ? -1 : (tg_node)import->nodes.numbers[side][code] - 1;
}

/* A file about all nodes can't say which of two with the same id it means. */
static tg_status check_one_side(const node_file *file, const char *id)
{
    if (file->kind != TG_OF_NODES || find_node(file->import, 1, id) < 0 || find_node(file->import, 0, id) < 0)
        return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "'%.60s' is both a source and a destination, which are different nodes; use "
                   "{src-features} and {dst-features}",
                   id);
}

static tg_status keep_row(const node_file *file, tg_node node, const float *values)
{
    tg_spool *spool = &file->schema->fields.spool;
    file->rows[node - file->first] = spool->rows;
    return tg_spool_add(spool, values);
}

static tg_status take_row(void *context, tg_table_entry *entry)
{
    node_file *file = context;
    const char *id = entry->ends[0];
    const tg_status status = check_one_side(file, id);
    tg_node node = find_node(file->import, file->kind == TG_OF_DESTINATIONS, id);
    if (node < 0 && file->kind == TG_OF_NODES) node = find_node(file->import, 1, id);
    file->unused += node < 0;
    if (status || node < file->first) return status;
    if (file->rows[node - file->first] >= 0)
        return tg_fail(TG_BAD_INPUT, "the id '%.60s' has had a row already", id);
    return keep_row(file, node, entry->values);
}

static tg_status read_table(node_file *file)
{
    tg_import_state *import = file->import;
    const tg_line spelled = tg_spell_options(tg_node_files[file->kind].columns_flag);
    const char *flag = spelled.text;
    tg_import_settings settings =
        tg_import_side_settings(import, file->path, import->settings.node_columns[file->kind]);
    if (file->kind == TG_OF_NODES) settings.source = import->settings.node_source;
    tg_rows rows = {0};
    tg_table_layout layout = {0};
    int64_t count = 0;
    tg_status status = tg_rows_open(&rows, &settings);
    if (!status)
        status = tg_layout_find_keyed(&layout, &rows, &settings, tg_schema_precedent(file->schema), flag,
                                      import->staging.ids);
    if (!status) tg_layout_report(&layout, false);
    if (!status && !layout.field_count)
        status = tg_fail(TG_BAD_INPUT, "%s has no column of numbers; %s id,category makes features of words",
                         file->path, flag);
    if (!status) status = tg_schema_take(file->schema, &layout, NULL, tg_import_spool_place(import));
    if (!status) status = tg_table_read(&rows, &layout, &file->schema->fields, take_row, file, &count);
    if (!status && file->unused)
        tg_note("  rows left out, since their ids have no events: %s of %s", tg_count_text(file->unused).text,
                tg_count_text(count).text);
    if (tg_import_passes_empty(import, &layout)) status = TG_OK;
    tg_layout_destroy(&layout);
    tg_rows_close(&rows);
    return status;
}

/* A node's id is its row. */
static tg_status read_array_rows(const node_file *file, tg_array_file *array)
{
    const tg_numbering *nodes = &file->import->nodes;
    float *values = tg_arena_take(&file->import->arena, array->columns, sizeof *values);
    tg_status status = tg_arena_status(&file->import->arena, "a row");
    tg_note("%s: %d node features, in the row that a node's id gives", file->path, array->columns);
    for (tg_node node = file->first; !status && node < nodes->count; node++) {
        const char *id = nodes->names ? nodes->names[node - nodes->first_named] : NULL;
        int64_t row = node;
        if (!tg_import_describes(file->import, file->kind, node) || (id && !tg_parse_index(id, &row)))
            continue;
        if (row >= array->rows) continue;
        if (id && check_one_side(file, id)) return tg_fail(TG_BAD_INPUT, "%s: %s", file->path, tg_message());
        status = tg_fields_copy_row(&file->schema->fields, array, row, values);
        if (!status) status = keep_row(file, node, values);
    }
    return status;
}

static tg_status read_array(node_file *file, bool sibling)
{
    tg_array_file array;
    tg_status status = tg_array_open(&array, file->path);
    if (!status && sibling) status = tg_schema_check_sibling(file->schema, 0, &array);
    if (!status && array.path)
        status = tg_schema_take(file->schema, NULL, &array, tg_import_spool_place(file->import));
    if (!status && array.path) status = read_array_rows(file, &array);
    tg_array_close(&array);
    return status;
}

static tg_status check_all_found(const node_file *file)
{
    const tg_numbering *nodes = &file->import->nodes;
    tg_node lacking = 0, example = 0;
    for (tg_node node = nodes->count - 1; node >= file->first; node--) {
        if (file->rows[node - file->first] >= 0 || !tg_import_describes(file->import, file->kind, node))
            continue;
        example = node;
        lacking++;
    }
    if (!lacking) return TG_OK;
    char id[64];
    if (nodes->names)
        snprintf(id, sizeof id, "%s", nodes->names[example - nodes->first_named]);
    else
        snprintf(id, sizeof id, "%" PRId64, example);
    if (file->path)
        tg_message_set("%s has no row for %s nodes, such as '%s'", file->path, tg_count_text(lacking).text,
                       id);
    else
        tg_message_set("no %s gives the features of %s new nodes, such as '%s'",
                       tg_spell_options(tg_node_files[file->kind].flag).text, tg_count_text(lacking).text,
                       id);
    if (!file->schema->fields.missing)
        return tg_fail(TG_BAD_INPUT, "%s; {missing} zero or {missing} mean fills them in", tg_message());
    tg_note("note: %s, so {missing} fills them in", tg_message());
    return TG_OK;
}

/* Over the nodes that the file describes, in their order. */
static tg_status fit(const node_file *file)
{
    const tg_import_state *import = file->import;
    if (file->schema->fields.fixed) return TG_OK;
    tg_arena arena = {0};
    int64_t *order = tg_arena_take(&arena, import->nodes.count, sizeof *order), count = 0, training = 0;
    tg_status status = tg_arena_status(&arena, "fitting features");
    for (tg_node node = 0; !status && node < import->nodes.count; node++) {
        if (!tg_import_describes(file->import, file->kind, node)) continue;
        order[count++] = file->rows[node];
        training += node < import->nodes.training;
    }
    if (!status)
        status = tg_fields_fit(&file->schema->fields, order, count, training, import->settings.normalize);
    tg_arena_release(&arena);
    return status;
}

static tg_status check_request(const node_file *file, bool sibling)
{
    const tg_import_state *import = file->import;
    const tg_node_file_names *names = &tg_node_files[file->kind];
    if (import->settings.node_columns[file->kind] && (!file->path || tg_array_is_named(file->path)))
        return tg_fail(TG_BAD_INPUT, "%s is for a table of text that %s names",
                       tg_spell_options(names->columns_flag).text, tg_spell_options(names->flag).text);
    if (!file->path) return TG_OK;
    if (!sibling && file->schema->settled && !file->schema->fields.count)
        return tg_fail(TG_BAD_INPUT, "%s was made without %s, and can't gain features", import->output,
                       tg_spell_options(names->flag).text);
    if (file->kind != TG_OF_NODES && !import->staging.bipartite)
        return tg_fail(TG_BAD_INPUT, "%s needs {bipartite}; {node-features} describes all nodes",
                       tg_spell_options(names->flag).text);
    return tg_import_check_source(import, file->path);
}

static tg_status read_file(tg_import_state *import, tg_node_file kind)
{
    const char *given = import->settings.node_features[kind];
    const bool sibling = !given && kind == TG_OF_NODES && *import->node_sibling.text;
    node_file file = {import, kind, sibling ? import->node_sibling.text : given, &import->node_schemas[kind],
                      .first = import->base.shape.nodes};
    tg_fields *fields = &file.schema->fields;
    tg_status status = check_request(&file, sibling);
    if (status || (!file.path && !fields->count)) return status;
    const tg_node count = import->nodes.count - file.first;
    file.rows = import->node_rows[kind] = tg_arena_take(&import->arena, count, sizeof *file.rows);
    if (!file.rows) return tg_arena_status(&import->arena, "node features");
    memset(file.rows, -1, (size_t)count * sizeof *file.rows);
    fields->missing = (tg_missing)import->settings.missing;
    if (file.path) status = tg_array_is_named(file.path) ? read_array(&file, sibling) : read_table(&file);
    if (status || !fields->count) return status;
    if (!fields->spool.file)
        status = tg_spool_open(&fields->spool, fields->count, tg_import_spool_place(import));
    if (!status) status = check_all_found(&file);
    if (!status) tg_fields_report(fields, "node");
    return status ? status : fit(&file);
}

tg_status tg_import_read_node_features(tg_import_state *import)
{
    tg_status status = TG_OK;
    for (tg_node_file kind = TG_OF_NODES; !status && kind < TG_NODE_FILES; kind++)
        status = read_file(import, kind);
    return status;
}
