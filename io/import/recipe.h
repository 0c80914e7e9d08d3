/* All that it takes to read more rows of a table in the same way, and its record in a data set. */
#pragma once

#include "io/dataset_writer.h"
#include "io/h5.h"
#include "io/import/entry.h"

/* `tg_recipe recipe = {0}` is one that no input has settled yet. Destroy its fields. */
typedef struct {
    bool settled;
    tg_precedent table; /* of no width if the values came from an array alone */
    tg_fields fields;   /* the table's, and then an array's */
} tg_recipe;

static inline const tg_precedent *tg_recipe_precedent(const tg_recipe *recipe)
{
    return recipe->table.width ? &recipe->table : NULL;
}

/* Gets ready for the rows of `layout` with those of `array`, either of which may be NULL. The first input
 * settles the recipe, and later ones must give the same fields. The spool is beside `output`. */
tg_status tg_recipe_take(tg_recipe *recipe, const tg_table_layout *layout, const tg_array_file *array,
                         const char *output);

/* Closes an array that was found and not asked for, with a note, if it adds nothing: it is all zeros, or the
 * recipe is settled with only the `others` fields. */
tg_status tg_recipe_vet_sibling(const tg_recipe *recipe, int others, tg_array_file *array);

/* After its fields are fitted. */
tg_status tg_recipe_store(tg_recipe *recipe, tg_dataset_writer *writer, const char *group);

/* The loaded fields are fixed. Without `group` the recipe has none. */
tg_status tg_recipe_load(tg_recipe *recipe, tg_h5_file *file, const char *group);

/* Makes it that of `count` plain numbers, for features of which nothing more is known. */
tg_status tg_recipe_reset(tg_recipe *recipe, int count);
