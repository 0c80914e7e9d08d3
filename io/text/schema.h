/* All that it takes to read more rows of a table in the same way, and its record in a data set. */
#pragma once

#include "io/hdf5/dataset_writer.h"
#include "io/hdf5/h5.h"
#include "io/text/entry.h"

/* `tg_import_schema schema = {0}` is one that no input has settled yet. Destroy its fields. */
typedef struct {
    bool settled;
    tg_precedent table; /* of no width if the values came from an array alone */
    tg_fields fields;   /* the table's, and then an array's */
} tg_import_schema;

static inline const tg_precedent *tg_schema_precedent(const tg_import_schema *schema)
{
    return schema->table.width ? &schema->table : NULL;
}

/* Gets ready for the rows of `layout` with those of `array`, either of which may be NULL. The first input
 * settles the schema, and later ones must give the same fields. The spool is beside `output`. */
tg_status tg_schema_take(tg_import_schema *schema, const tg_table_layout *layout, const tg_array_file *array,
                         const char *output);

/* Closes an array that was found and not asked for, with a note, if it adds nothing: it is all zeros, or the
 * schema is settled with only the `others` fields. */
tg_status tg_schema_check_sibling(const tg_import_schema *schema, int others, tg_array_file *array);

/* After its fields are fitted. */
tg_status tg_schema_store(tg_import_schema *schema, tg_dataset_writer *writer, const char *group);

/* The loaded fields are fixed. Without `group` the schema has none. */
tg_status tg_schema_load(tg_import_schema *schema, tg_h5_file *file, const char *group);

/* Makes it that of `count` plain numbers, for features of which nothing more is known. */
tg_status tg_schema_reset(tg_import_schema *schema, int count);
