/* A schema as a group of a data set. See docs/reference/data-file.md. */
#include "io/text/schema.h"

#include <math.h>

#include "base/names.h"
#include "io/hdf5/h5_texts.h"

/* The numbers of each field, as arrays of the group. All but the offsets are fitted. */
enum { OFFSETS };
static const struct {
    const char *name;
    size_t offset;
} statistics[] = {[OFFSETS] = {"offset", offsetof(tg_field, offset)},
                  {"mean", offsetof(tg_field, mean)},
                  {"center", offsetof(tg_field, center)},
                  {"scale", offsetof(tg_field, scale)}};

static double *statistic(const tg_fields *fields, int field, int which)
{
    return (double *)((char *)&fields->field[field] + statistics[which].offset);
}

static tg_short_text member(const char *group, const char *name)
{
    tg_short_text path;
    snprintf(path.text, sizeof path.text, "%s/%s", group, name);
    return path;
}

static tg_status store_table(const tg_precedent *table, tg_dataset_writer *writer, const char *group)
{
    const tg_notation *notation = &table->notation;
    tg_dataset_set_text(writer, group, "columns", table->columns);
    tg_dataset_set_text(writer, group, "delimiter", tg_delimiter_names[table->delimiter]);
    tg_dataset_set_text(
        writer, group, "decimal",
        tg_decimal_names[notation->decimal_mark == ',' ? TG_DECIMAL_COMMA : TG_DECIMAL_POINT]);
    tg_dataset_set_text(writer, group, "time_format", notation->date_format ? notation->date_format : "");
    return table->names
               ? tg_dataset_put_texts(writer, member(group, "header").text, table->width, table->names)
               : TG_OK;
}

/* A category's features are called NAME=TEXT. */
static tg_status store_names(tg_fields *fields, tg_dataset_writer *writer, const char *group)
{
    const char **names = tg_arena_take(&fields->arena, fields->width, sizeof *names), **at = names;
    for (const tg_field *field = fields->field; names && field < fields->field + fields->count; field++) {
        if (!field->category) *at = field->name;
        for (int32_t code = 0; code < field->texts.count; code++)
            if (field->places[code])
                at[field->places[code] - 1] =
                    tg_fields_keep(fields, "%s=%s", field->name, tg_dictionary_text(&field->texts, code));
        at += field->width;
    }
    const tg_status status = tg_arena_status(&fields->arena, "naming features");
    return status ? status
                  : tg_dataset_put_texts(writer, member(group, "features").text, fields->width, names);
}

tg_status tg_schema_store(tg_import_schema *schema, tg_dataset_writer *writer, const char *group)
{
    tg_fields *fields = &schema->fields;
    double *values = tg_arena_take(&fields->arena, fields->count, sizeof *values);
    tg_status status = tg_arena_status(&fields->arena, "the columns");
    if (!status && schema->table.width) status = store_table(&schema->table, writer, group);
    if (!status && fields->width) status = store_names(fields, writer, group);
    bool shifted = false;
    for (int i = 0; i < fields->count; i++) shifted |= fields->field[i].offset != 0;
    for (int which = 0; !status && which < TG_COUNT(statistics); which++) {
        if (!(which == OFFSETS ? shifted : fields->fitted)) continue;
        for (int i = 0; i < fields->count; i++) values[i] = *statistic(fields, i, which);
        status =
            tg_dataset_put_reals(writer, member(group, statistics[which].name).text, fields->count, values);
    }
    return status;
}

typedef struct {
    tg_import_schema *schema;
    tg_h5_file *file;
    const char *group;
    tg_arena *arena;
} loader;

static tg_status damaged(const loader *l, const char *what)
{
    return tg_fail(TG_BAD_INPUT, "%s: its record of the import is damaged (%s in %s)", l->file->path.text,
                   what, l->group);
}

/* "" if the attribute is missing. */
static const char *load_text(const loader *l, const char *name)
{
    enum { LONGEST_ATTRIBUTE = 1 << 16 };
    char *text = tg_arena_take(l->arena, LONGEST_ATTRIBUTE, 1);
    return text && tg_h5_get_text(l->file, l->group, name, text, LONGEST_ATTRIBUTE) ? text : "";
}

static tg_status load_table(const loader *l)
{
    const char *format = load_text(l, "time_format");
    const bool commas = !strcmp(load_text(l, "decimal"), tg_decimal_names[TG_DECIMAL_COMMA]);
    tg_precedent table = {.origin = "the imported file",
                          .kinds = tg_arena_take(l->arena, TG_MAX_COLUMNS, sizeof *table.kinds),
                          .columns = load_text(l, "columns"),
                          .notation = {commas ? ',' : '.', .date_format = *format ? format : NULL}};
    const char *delimiter_name = load_text(l, "delimiter");
    tg_status status = tg_arena_status(l->arena, "the columns");
    if (status || !*table.columns) return status;
    int delimiter = 0;
    if (tg_names_find(tg_delimiter_names, delimiter_name, "", &delimiter)) return damaged(l, "delimiter");
    table.delimiter = (tg_delimiter)delimiter;
    if (tg_columns_from_list(table.columns, 0, table.kinds, &table.width) &&
        tg_columns_of_nodes(table.columns, "", NULL, table.kinds, &table.width))
        return damaged(l, "columns");
    tg_texts header;
    status = tg_h5_read_texts(l->file, member(l->group, "header").text, l->arena, &header);
    if (!status && header.count && header.count != table.width) return damaged(l, "header");
    table.names = header.count ? header.texts : NULL;
    l->schema->table = table;
    return status;
}

/* Takes the features from `*at` on that are called NAME=TEXT. */
static tg_status load_category(const loader *l, int column, tg_texts names, int64_t *at, tg_field *field)
{
    const tg_precedent *table = &l->schema->table;
    field->name =
        table->names ? table->names[column] : tg_fields_keep(&l->schema->fields, "column %d", column + 1);
    field->category = true;
    field->has_tags = table->kinds[column] == TG_COLUMN_TAGS;
    const size_t length = strlen(field->name);
    tg_status status = TG_OK;
    for (int32_t code = 0; !status && *at < names.count; ++*at) {
        const char *name = names.texts[*at];
        if (strncmp(name, field->name, length) != 0 || name[length] != '=') break;
        if (tg_dictionary_find(&field->texts, name + length + 1) >= 0) break;
        status = tg_dictionary_add(&field->texts, name + length + 1, &code);
    }
    field->width = field->texts.count;
    return status;
}

/* The table's columns say which features are those of a category. The rest came from an array. */
static tg_status load_fields(const loader *l)
{
    const tg_precedent *table = &l->schema->table;
    tg_fields *fields = &l->schema->fields;
    tg_texts names;
    tg_status status = tg_h5_read_texts(l->file, member(l->group, "features").text, l->arena, &names);
    if (!status && names.count > TG_MAX_FEATURES) return damaged(l, "features");
    if (!status) status = tg_fields_create(fields, (int)names.count + table->width);
    int count = 0;
    int64_t at = 0;
    for (int column = 0; !status && column < table->width; column++) {
        if (table->kinds[column] == TG_COLUMN_CATEGORY || table->kinds[column] == TG_COLUMN_TAGS)
            status = load_category(l, column, names, &at, &fields->field[count]);
        at += table->kinds[column] == TG_COLUMN_FEATURE;
        count += tg_columns_is_field(table->kinds[column]);
    }
    if (status || at > names.count) return status ? status : damaged(l, "features");
    fields->count = count + (int)(names.count - at);
    fields->width = (int)names.count;
    return TG_OK;
}

static tg_status load_statistic(const loader *l, int which)
{
    tg_fields *fields = &l->schema->fields;
    const tg_h5_array array = tg_h5_array_open(l->file, member(l->group, statistics[which].name).text);
    if (array.rank != 1 || array.rows != fields->count) return damaged(l, statistics[which].name);
    double *values = tg_arena_take(l->arena, fields->count, sizeof *values);
    tg_status status = tg_arena_status(l->arena, "the columns");
    if (!status) status = tg_h5_read(&array, 0, fields->count, H5T_NATIVE_DOUBLE, values);
    for (int i = 0; !status && i < fields->count; i++) {
        *statistic(fields, i, which) = values[i];
        if (!isfinite(values[i]) || fields->field[i].scale <= 0) status = damaged(l, statistics[which].name);
    }
    return status;
}

tg_status tg_schema_load(tg_import_schema *schema, tg_h5_file *file, const char *group)
{
    const loader l = {schema, file, group, &schema->fields.arena};
    tg_status status = tg_schema_reset(schema, 0);
    if (status || !tg_h5_has(file, group)) return status;
    status = load_table(&l);
    if (!status) status = load_fields(&l);
    schema->fields.fitted = tg_h5_has(file, member(group, "scale").text);
    const bool shifted = tg_h5_has(file, member(group, statistics[OFFSETS].name).text);
    for (int which = 0; !status && which < TG_COUNT(statistics); which++)
        if (which == OFFSETS ? shifted : schema->fields.fitted) status = load_statistic(&l, which);
    return status ? status : file->status;
}
