#include "data/request_features.h"

#include <strings.h>

#include "io/text/entry.h"

/* Of the imported table's column, in this one; or -1. */
static int find_again(const tg_ids *ids, tg_feature_places places, int column)
{
    const tg_text_row *header = places.header;
    const bool named = header && ids->header && !tg_layout_name_is_invented(ids->header[column]);
    for (int i = 0; named && i < header->count; i++)
        if (!strcasecmp(header->cells[i], ids->header[column])) return i + places.shift;
    return !named && places.is_like_imported ? column : -1;
}

/* Features that came from no table are those that a header calls so, in their order. */
static int count_usual(tg_feature_places places, int most, int *columns)
{
    int count = 0;
    for (int i = 0; places.header && i < places.header->count; i++)
        if (tg_columns_usual_kind(places.header->cells[i]) == TG_COLUMN_FEATURE && count++ < most)
            columns[count - 1] = i + places.shift;
    return count;
}

static tg_status find_columns(const tg_ids *ids, tg_feature_places places, int *columns)
{
    int found = 0;
    if (ids->fields->width != ids->shape.edge_dim)
        return tg_fail(TG_BAD_INPUT, "the data set's features are no longer those that were imported");
    for (int column = 0; column < ids->columns; column++) {
        if (!tg_columns_is_field(ids->kinds[column])) continue;
        if ((columns[found++] = find_again(ids, places, column)) >= 0) continue;
        if (places.header && ids->header)
            return tg_fail(TG_BAD_INPUT, "it has features, but no column '%.60s'", ids->header[column]);
        return tg_fail(TG_BAD_INPUT,
                       "it seems to have features, but not the imported table's %d columns (%s)",
                       ids->columns, ids->header ? "a header would name them" : "in their order");
    }
    const int left = ids->fields->count - found;
    if (!left || (!found && count_usual(places, left, columns) == left)) return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "the data set's features came from an array, and %s; `tgpipe append` these events, and "
                   "predict {since} their first time",
                   found ? "from its table"
                         : tg_line_of("this doesn't have the columns f0 to f%d", left - 1).text);
}

tg_status tg_feature_reader_open(tg_feature_reader *r, tg_requests *requests, tg_feature_places places,
                                 tg_notation notation)
{
    const tg_ids *ids = requests->ids;
    if (!places.seems_featured) return TG_OK;
    const tg_missing missing = (tg_missing)requests->settings->missing;
    if (missing == TG_MISSING_MEAN && !ids->fields->fitted)
        return tg_fail(TG_BAD_INPUT, "{missing} mean: the data set holds no means; use {missing} zero");
    *r = (tg_feature_reader){requests, notation, .imported = ids->fields->missing};
    if (missing) ids->fields->missing = missing;
    r->columns = tg_arena_take(&r->arena, ids->fields->count, sizeof *r->columns);
    r->values = tg_arena_take(&r->arena, ids->fields->count, sizeof *r->values);
    const tg_status status = tg_arena_status(&r->arena, "the columns");
    return status ? status : find_columns(ids, places, r->columns);
}

tg_status tg_feature_reader_take(tg_feature_reader *r, const tg_text_row *row)
{
    if (!r->columns) return TG_OK;
    tg_requests *requests = r->requests;
    tg_fields *fields = requests->ids->fields;
    tg_status status =
        tg_array_reserve((void *)&requests->features, &requests->feature_capacity, requests->count,
                         (size_t)fields->width * sizeof(float), "the pairs' features");
    if (!status) status = tg_fields_read_row(fields, r->notation, row, r->columns, r->values);
    if (!status)
        tg_fields_expand(fields, r->values, requests->features + (requests->count - 1) * fields->width);
    return status;
}

/* The fields are left as they were found. */
void tg_feature_reader_close(tg_feature_reader *r)
{
    tg_fields *fields = r->requests ? r->requests->ids->fields : NULL;
    if (fields) {
        tg_fields_report(fields, "edge");
        fields->gaps = fields->strangers = 0;
        fields->missing = r->imported;
    }
    for (int i = 0; fields && i < fields->count; i++) {
        tg_dictionary_destroy(&fields->field[i].lists);
        fields->field[i].lists = (tg_dictionary){0};
    }
    tg_arena_release(&r->arena);
}
