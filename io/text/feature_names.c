#include "io/text/feature_names.h"

#include "io/hdf5/h5_texts.h"
#include "io/text/state.h"

/* Names the features from `*next` on that came from the table whose schema is in `group`. */
static tg_status name_table(tg_h5_file *file, const char *group, tg_feature_name **next,
                            const tg_feature_name *end, tg_arena *arena)
{
    tg_short_text array;
    snprintf(array.text, sizeof array.text, "%s/features", group);
    tg_texts imported = {0};
    tg_import_schema schema = {0};
    tg_status status = tg_h5_read_texts(file, array.text, arena, &imported);
    if (!status && imported.count) status = tg_schema_load(&schema, file, group);
    const char **text = imported.texts;
    for (int i = 0; !status && i < schema.fields.count; i++) {
        const tg_field *field = &schema.fields.field[i];
        const char *category = field->category ? tg_arena_copy_text(arena, field->name) : NULL;
        for (int k = 0; k < field->width && *next < end; k++, text++, ++*next)
            if (**text) **next = (tg_feature_name){*text, category ? category : *text, field->category};
    }
    tg_fields_destroy(&schema.fields);
    return status ? status : tg_arena_status(arena, "the features' names");
}

tg_status tg_feature_names(const tg_dataset *dataset, tg_feature_kind kind, tg_arena *arena,
                           tg_feature_name **names)
{
    const int count = tg_feature_count(tg_dataset_shape_of(dataset), kind);
    tg_feature_name *next = *names = tg_arena_take(arena, count, sizeof **names);
    tg_short_text *numbers = tg_arena_take(arena, count, sizeof *numbers);
    tg_status status = tg_arena_status(arena, "the features' names");
    if (status || !count) return status;
    for (int i = 0; i < count; i++) {
        numbers[i] = tg_real_text(i);
        next[i] = (tg_feature_name){numbers[i].text, numbers[i].text, false};
    }
    tg_h5_file file;
    status = tg_h5_open(&file, tg_dataset_path(dataset), NULL);
    if (!status && kind == TG_EDGE_FEATURES)
        status = name_table(&file, TG_IMPORT_GROUP, &next, *names + count, arena);
    for (int i = 0; !status && kind == TG_NODE_FEATURES && i < TG_NODE_FILES; i++)
        status = name_table(&file, tg_node_files[i].group, &next, *names + count, arena);
    return tg_h5_close(&file, status);
}
