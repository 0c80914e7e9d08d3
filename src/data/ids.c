#include "data/ids.h"

#include <math.h>
#include <stdlib.h>

#include "base/names.h"
#include "io/hdf5/h5_texts.h"
#include "io/hdf5/times.h"
#include "io/text/state.h"

const char *const tg_side_names[] = {"source", "destination", "either", NULL};

/* The tick is that of the last tenth of the events, or of this many. */
enum { LEAST_RECENT_EVENTS = 1000 };

/* At least the next time that there is, which it also is where the sum would overflow. */
static tg_time later_by(tg_clock clock, tg_time time, double gap)
{
    const tg_stamp stamp = tg_clock_stamp(clock, time);
    if (clock.integer) return time + (gap >= 1 && (double)stamp.integer + gap < 9e18 ? (tg_time)gap : 1);
    const tg_time later =
        isfinite(stamp.real + gap) ? tg_clock_time(clock, (tg_stamp){.real = stamp.real + gap}) : time;
    return later > time ? later : time + 1;
}

tg_status tg_ids_update(tg_ids *ids, tg_dataset *dataset)
{
    ids->shape = *tg_dataset_shape_of(dataset);
    ids->shape.nodes -= ids->shape.spare_nodes;
    ids->shape.spare_nodes = 0;
    if (!ids->shape.types) tg_dictionary_destroy(&ids->type_names.names);
    const tg_event events = ids->shape.events;
    tg_times times = {.dataset = dataset};
    ids->last = tg_times_at(&times, events - 1);
    const double tick =
        tg_times_tick(&times, tg_max(0, events - tg_max(LEAST_RECENT_EVENTS, events / 10)), events);
    ids->next = later_by(ids->shape.clock, ids->last, tick);
    return times.status;
}

static tg_status reserve(tg_ids *ids, bool bipartite)
{
    static const char purpose[] = "the nodes' ids";
    const tg_node nodes = ids->shape.nodes;
    tg_status status =
        tg_array_reserve((void *)&ids->names, &ids->capacities[0], nodes, sizeof *ids->names, purpose);
    if (!status && bipartite)
        status = tg_array_reserve((void *)&ids->sides, &ids->capacities[1], nodes, 1, purpose);
    for (int side = 0; !status && side <= bipartite; side++)
        status = tg_array_reserve((void *)&ids->nodes[side], &ids->capacities[2 + side], nodes,
                                  sizeof(tg_node), purpose);
    return status;
}

/* Of nodes that share an id, it stands for the first. */
static tg_status name_node(tg_ids *ids, tg_node node, const char *name)
{
    const int side = ids->sides && ids->sides[node];
    const int32_t fresh = ids->known[side].count;
    int32_t code = 0;
    const tg_status status = tg_dictionary_add(&ids->known[side], name, &code);
    ids->names[node] = name;
    if (!status && code == fresh) ids->nodes[side][code] = node;
    return status;
}

static tg_status load_sides(tg_ids *ids, tg_h5_file *file)
{
    const tg_h5_array sides = tg_h5_array_open(file, "/nodes/side");
    if (sides.rank != 1 || sides.rows < ids->shape.nodes)
        return tg_fail(TG_BAD_INPUT, "%s: /nodes/side must hold 0 or 1 for each node", file->path.text);
    return tg_h5_read(&sides, 0, ids->shape.nodes, H5T_NATIVE_UINT8, ids->sides);
}

static tg_status load_names(tg_ids *ids, tg_h5_file *file)
{
    tg_texts names = {0};
    tg_status status = reserve(ids, tg_h5_has(file, "/nodes/side"));
    if (!status && ids->sides) status = load_sides(ids, file);
    if (!status) status = tg_h5_read_texts(file, "/nodes/name", &ids->arena, &names);
    if (!status && names.count < ids->shape.nodes)
        return tg_fail(TG_FAILED, "a file changed while it was being read");
    for (tg_node node = 0; !status && node < ids->shape.nodes; node++)
        status = name_node(ids, node, names.texts[node]);
    return status;
}

static bool was_chosen(tg_h5_file *file, const char *option, const char *choice)
{
    char text[16];
    return tg_h5_get_text(file, TG_IMPORT_GROUP, option, text, sizeof text) && tg_names_equal(text, choice);
}

static tg_status load_table(tg_ids *ids, tg_h5_file *file)
{
    tg_import_schema schema = {0};
    tg_status status = tg_schema_load(&schema, file, TG_IMPORT_GROUP);
    if (!status && !schema.table.width) status = tg_schema_reset(&schema, ids->shape.edge_dim);

    ids->table = schema.table;
    ids->fields = schema.fields;
    ids->rounds_labels = tg_import_rounds_labels(file, &ids->shape);
    int no_comments = 0;
    tg_h5_get(file, TG_IMPORT_GROUP, "no_comments", H5T_NATIVE_INT, &no_comments);
    ids->no_comments = no_comments;

    for (int role = 0; role < TG_COUNT(ids->types); role++)
        if (!tg_h5_get_text(file, TG_IMPORT_GROUP, tg_type_attributes[role], ids->types[role].text,
                            sizeof ids->types[role].text))
            ids->types[role].text[0] = '\0';
    if (was_chosen(file, "quotes", tg_quotes_names[TG_QUOTES_NONE])) ids->quotes = TG_QUOTES_NONE;
    for (tg_missing how = TG_MISSING_ZERO; how <= TG_MISSING_MEAN; how++)
        if (was_chosen(file, "missing", tg_missing_names[how])) ids->fields.missing = how;

    return status;
}

static tg_status load_classes(tg_ids *ids, tg_h5_file *file)
{
    tg_texts words;
    tg_status status = tg_h5_read_texts(file, TG_CLASSES_ARRAY, &ids->arena, &words);
    for (int32_t i = 0, code = 0; !status && i < words.count; i++)
        status = tg_dictionary_add(&ids->classes, words.texts[i], &code);
    return status;
}

tg_status tg_ids_load(tg_ids *ids, tg_dataset *dataset)
{
    tg_status status = tg_ids_update(ids, dataset);
    if (status) return status;
    ids->file = malloc(sizeof *ids->file);
    if (!ids->file) return tg_fail(TG_FAILED, "out of memory");
    status = tg_h5_open(ids->file, tg_dataset_path(dataset), NULL);
    if (!status && ids->shape.has_names) status = load_names(ids, ids->file);
    if (!status) status = load_table(ids, ids->file);
    if (!status) status = load_classes(ids, ids->file);
    if (!status) status = tg_type_names_load(&ids->type_names, ids->file, &ids->shape);
    tg_h5_suspend(ids->file);
    return status ? status : ids->file->status;
}

void tg_ids_destroy(tg_ids *ids)
{
    tg_fields_destroy(&ids->fields);
    tg_dictionary_destroy(&ids->type_names.names);
    tg_dictionary_destroy(&ids->classes);
    if (ids->file) {
        tg_h5_resume(ids->file);
        tg_h5_close(ids->file, TG_OK);
    }
    free(ids->file);
    for (int side = 0; side < TG_COUNT(ids->known); side++) tg_dictionary_destroy(&ids->known[side]);
    for (int side = 0; side < TG_COUNT(ids->nodes); side++) free(ids->nodes[side]);
    free((void *)ids->names);
    free(ids->sides);

    tg_arena_release(&ids->arena);
}

tg_status tg_ids_append(tg_ids *ids, const tg_new_rows *rows, tg_dataset *dataset)
{
    const tg_node first = ids->shape.nodes;
    tg_status status = tg_ids_update(ids, dataset);
    if (!status) status = tg_type_names_copy(&ids->type_names, &rows->types);
    if (!status) status = tg_dictionary_extend(&ids->classes, &rows->classes);
    if (!status && ids->names) status = reserve(ids, ids->sides);
    for (tg_node i = 0; !status && ids->names && i < rows->nodes; i++) {
        const char *name = tg_arena_copy_text(&ids->arena, rows->names[i]);
        if (ids->sides) ids->sides[first + i] = rows->sides[i];
        status = name ? name_node(ids, first + i, name) : tg_arena_status(&ids->arena, "the nodes' ids");
    }
    return status;
}

static tg_node find_on_side(const void *ids, int side, const char *id)
{
    return tg_ids_find(ids, (tg_side)side, id);
}

tg_open_dataset tg_ids_open_dataset(const tg_ids *ids)
{
    return (tg_open_dataset){ids->file,    ids->shape, tg_clock_stamp(ids->shape.clock, ids->last),
                             find_on_side, ids,        &ids->type_names,
                             &ids->classes};
}

tg_node tg_ids_find(const tg_ids *ids, tg_side side, const char *id)
{
    int64_t number = 0;
    if (!ids->names) return tg_parse_index(id, &number) && number < ids->shape.nodes ? number : TG_NO_NODE;
    for (tg_side s = TG_SOURCE_SIDE; s < TG_EITHER_SIDE; s++) {
        const bool wanted = !ids->sides || side == s || side == TG_EITHER_SIDE;
        const int32_t code = wanted ? tg_id_find(&ids->known[s], id) : -1;
        if (code >= 0) return ids->nodes[s][code];
    }
    return TG_NO_NODE;
}

const char *tg_ids_name(const tg_ids *ids, tg_node node, tg_short_text *room)
{
    if (ids->names && node < ids->shape.nodes) return ids->names[node];
    snprintf(room->text, sizeof room->text, "%lld", (long long)node);
    return room->text;
}

const char *tg_ids_class(const tg_ids *ids, double label, tg_short_text *room)
{
    *room = tg_real_text(label);
    return label >= 0 && label < ids->classes.count ? tg_dictionary_text(&ids->classes, (int32_t)label)
                                                    : room->text;
}

static bool is_plain_integer(const char *id)
{
    tg_short_text again;
    snprintf(again.text, sizeof again.text, "%lld", strtoll(id, NULL, 10));
    return !strcmp(again.text, id);
}

const char *tg_ids_type(const tg_ids *ids, int role)
{
    if (ids->types[role].text[0]) return ids->types[role].text;
    enum { TIMES = TG_DESTINATION_SIDE + 1, TYPES };
    if (role == TIMES) return ids->table.notation.date_format ? "tsu:" : ids->shape.clock.integer ? "l" : "g";
    for (int32_t type = 0; role == TYPES && type < ids->type_names.names.count; type++)
        if (!is_plain_integer(tg_dictionary_text(&ids->type_names.names, type))) return "u";
    for (tg_node node = 0; role != TYPES && ids->names && node < ids->shape.nodes; node++)
        if ((!ids->sides || (ids->sides[node] != 0) == role) && !is_plain_integer(ids->names[node]))
            return "u";
    return "l";
}
