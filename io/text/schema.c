#include "io/text/schema.h"

#include <float.h>
#include <math.h>

static tg_status keep_table(tg_import_schema *schema, const tg_table_layout *layout)
{
    tg_fields *fields = &schema->fields;
    const char *format = layout->notation.date_format;
    tg_precedent table = {
        .origin = tg_fields_keep(fields, "%s", layout->sample.name),
        .width = layout->width,
        .kinds = tg_arena_take(&fields->arena, layout->width, sizeof *table.kinds),
        .columns = tg_fields_keep(fields, "%s", layout->columns_text),
        .names = layout->header ? tg_arena_take(&fields->arena, layout->width, sizeof *table.names) : NULL,
        .delimiter = layout->sample.delimiter,
        .notation = {layout->notation.decimal_mark,
                     .date_format = format ? tg_fields_keep(fields, "%s", format) : NULL}};
    for (int i = 0; table.kinds && i < layout->width; i++) {
        table.kinds[i] = layout->kinds[i];
        if (table.names) table.names[i] = tg_fields_keep(fields, "%s", layout->names[i]);
    }
    schema->table = table;
    return tg_arena_status(&fields->arena, "the columns");
}

/* The least number in a column of the first rows, if float32 would leave them only a few distinct values. */
static double offset_of(const tg_table_layout *layout, int column)
{
    enum { FEWEST_VALUES = 64 };
    const tg_sample *sample = &layout->sample;
    double least = INFINITY, most = -INFINITY, value = 0;
    bool rounds = false;
    for (const tg_text_row *row = sample->rows + layout->first; row < sample->rows + sample->count; row++) {
        if (row == layout->header || column >= row->count ||
            !tg_parse_grouped(row->cells[column], layout->notation, &value) || !(fabs(value) < FLT_MAX))
            continue;
        least = fmin(least, value);
        most = fmax(most, value);
        rounds |= (float)value != value;
    }
    const double last_digit = 4 * DBL_EPSILON * fabs(least); /* as by a sum's rounding */
    return rounds && most - least > last_digit && most - least < FEWEST_VALUES * FLT_EPSILON * fabs(least)
               ? least
               : 0;
}

static tg_status create_fields(tg_fields *fields, const tg_table_layout *layout, int count)
{
    const tg_status status = tg_fields_create(fields, count);
    if (status) return status;
    const int first_of_array = layout ? layout->field_count : 0;
    for (int i = 0; layout && i < layout->width; i++) {
        if (!tg_columns_is_field(layout->kinds[i])) continue;
        tg_field *field = &fields->field[layout->fields[i]];
        field->name = tg_fields_keep(fields, "%s", layout->names[i]);
        field->category = layout->kinds[i] != TG_COLUMN_FEATURE;
        field->has_tags = layout->kinds[i] == TG_COLUMN_TAGS;
        if (!field->category) field->offset = offset_of(layout, i);
    }
    for (int i = first_of_array; i < count; i++)
        fields->field[i].name = tg_fields_keep(fields, "array column %d", i - first_of_array);
    fields->bytes = true;
    return tg_arena_status(&fields->arena, "the columns");
}

static tg_status check_fields(const tg_fields *fields, const tg_table_layout *layout, const char *name,
                              int count)
{
    const char *holder = fields->fixed ? "the data set" : "the first input";
    if (count != fields->count)
        return tg_fail(TG_BAD_INPUT,
                       "%s gives %d values a row, but %s has %d; see {columns} and {edge-features}", name,
                       count, holder, fields->count);
    int categories = 0;
    for (int i = 0; i < fields->count; i++) categories += fields->field[i].category;
    for (int i = 0; layout && i < layout->width; i++) {
        if (!tg_columns_is_field(layout->kinds[i])) continue;
        const tg_field *field = &fields->field[layout->fields[i]];
        const tg_column_kind kind = field->has_tags   ? TG_COLUMN_TAGS
                                    : field->category ? TG_COLUMN_CATEGORY
                                                      : TG_COLUMN_FEATURE;
        if (kind != layout->kinds[i])
            return tg_fail(TG_BAD_INPUT, "%s, column %d: in %s this value is a %s", name, i + 1, holder,
                           field->has_tags ? "list of tags" : tg_column_kind_names[kind]);
        categories -= field->category;
    }
    return categories ? tg_fail(TG_BAD_INPUT, "%s lacks the categories that %s has", name, holder) : TG_OK;
}

tg_status tg_schema_take(tg_import_schema *schema, const tg_table_layout *layout, const tg_array_file *array,
                         const char *output)
{
    tg_fields *fields = &schema->fields;
    const int count = (layout ? layout->field_count : 0) + (array ? array->columns : 0);
    const char *name = layout ? layout->sample.name : array ? array->path : "";
    tg_status status =
        schema->settled ? check_fields(fields, layout, name, count) : create_fields(fields, layout, count);
    schema->settled = true;
    fields->bytes &=
        array && array->columns == count && array->form.kind == TG_NUMBER_UNSIGNED && array->form.bytes == 1;
    if (!status && layout && !schema->table.width) status = keep_table(schema, layout);
    return status || fields->spool.file ? status : tg_spool_open(&fields->spool, count, output);
}

tg_status tg_schema_check_sibling(const tg_import_schema *schema, int others, tg_array_file *array)
{
    if (schema->settled && schema->fields.count > others) return TG_OK;
    bool zero = false;
    const tg_status status = tg_array_is_zero(array, &zero);
    if (status || (!zero && !schema->settled)) return status;
    tg_note("note: %s is left out, since %s", array->path,
            zero ? "it is all zeros" : "the earlier events had no such features");
    tg_array_close(array);
    return TG_OK;
}

tg_status tg_schema_reset(tg_import_schema *schema, int count)
{
    tg_fields_destroy(&schema->fields);
    *schema = (tg_import_schema){.settled = true, .fields = {.fixed = true, .bytes = true}};
    return tg_fields_create(&schema->fields, count);
}
