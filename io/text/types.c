#include "io/text/types.h"

#include "io/hdf5/dataset_writer.h"
#include "io/hdf5/h5_texts.h"
#include "io/text/id.h"
#include "io/text/values.h"

static tg_status add_numbers(tg_type_names *types, int64_t count)
{
    tg_status status = TG_OK;
    for (int32_t code = 0; !status && types->names.count < count;)
        status = tg_dictionary_add(&types->names, tg_real_text(types->names.count).text, &code);
    return status;
}

tg_status tg_type_names_load(tg_type_names *types, tg_h5_file *file, const tg_dataset_shape *shape)
{
    types->numbered = shape->types && !shape->has_type_names;
    if (!shape->has_type_names) return add_numbers(types, shape->types);
    tg_arena arena = {0};
    tg_texts names;
    tg_status status = tg_h5_read_texts(file, TG_TYPE_NAMES, &arena, &names);
    if (!status && names.count < shape->types)
        status = tg_fail(TG_FAILED, "a file changed while it was being read");
    for (int32_t i = 0, code = 0; !status && i < shape->types; i++) {
        status = tg_dictionary_add(&types->names, names.texts[i], &code);
        if (!status && code != i)
            status = tg_fail(TG_BAD_INPUT, "%s: %s has '%.60s' twice", file->path.text, TG_TYPE_NAMES,
                             names.texts[i]);
    }
    tg_arena_release(&arena);
    return status;
}

tg_status tg_type_names_copy(tg_type_names *types, const tg_type_names *from)
{
    types->numbered = from->numbered;
    return tg_dictionary_extend(&types->names, &from->names);
}

tg_type tg_type_names_find(const tg_type_names *types, const char *name)
{
    const int32_t code = tg_id_find(&types->names, name);
    return code < 0 ? TG_UNKNOWN_TYPE : (tg_type)code;
}

tg_status tg_type_names_add(tg_type_names *types, const char *name, tg_type *type)
{
    *type = tg_type_names_find(types, name);
    if (*type != TG_UNKNOWN_TYPE) return TG_OK;
    int64_t number = types->names.count;
    if (types->numbered && (!tg_parse_index(name, &number) || number >= TG_MAX_TYPES))
        return tg_fail(
            TG_BAD_INPUT,
            "the type '%.60s' is not a number from 0 to %d, as it must be since the data set's types "
            "have no names",
            name, TG_MAX_TYPES - 1);
    if (number >= TG_MAX_TYPES)
        return tg_fail(
            TG_BAD_INPUT,
            "events may have %s types, and '%.60s' is one more; if that column holds ids or values, give "
            "it another kind with {columns}",
            tg_count_text(TG_MAX_TYPES).text, name);
    *type = (tg_type)number;
    return types->numbered ? add_numbers(types, number + 1)
                           : tg_dictionary_add(&types->names, name, &(int32_t){0});
}

tg_status tg_type_names_store(const tg_type_names *types, tg_dataset_writer *writer)
{
    if (types->numbered || !types->names.count) return TG_OK;
    tg_arena arena = {0};
    const char **names = tg_dictionary_list(&types->names, &arena);
    const tg_status status = names ? tg_dataset_put_texts(writer, TG_TYPE_NAMES, types->names.count, names)
                                   : tg_arena_status(&arena, "the types' names");
    tg_arena_release(&arena);
    return status;
}
