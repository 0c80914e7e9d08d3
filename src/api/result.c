#include "api/result.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "io/run/outputs.h"

static tg_status fill(tgpipe_result *result, const json_t *object, const tg_scope *scope)
{
    const tg_comm *comm = &scope->comm;
    const size_t bytes = tg_comm_sum(comm, comm->rank ? 0 : json_dumpb(object, NULL, 0, JSON_INDENT(2)));
    const tg_status status = tg_scope_allocate(scope, (void *)&result->text, bytes + 1);
    if (status) return status;
    if (!comm->rank) json_dumpb(object, result->text, bytes, JSON_INDENT(2));
    tg_comm_broadcast(comm, result->text, bytes, 0);
    result->object = json_loads(result->text, 0, NULL);
    return tg_comm_agree(comm,
                         result->object ? TG_OK : tg_fail(TG_FAILED, "not enough memory for the result"));
}

tg_status tg_result_create(tgpipe_result **result, const json_t *object, const char *folder,
                           const tg_scope *scope)
{
    tgpipe_result *made = NULL;
    tg_status status = tg_scope_allocate(scope, (void *)&made, sizeof *made);
    if (!status) status = tg_path_format(&made->folder, "%s", folder);
    if (!status) status = fill(made, object, scope);
    if (result && !status)
        *result = made;
    else
        tgpipe_result_destroy(made);
    return status;
}

tg_status tg_result_read(tgpipe_result **result, const char *folder, const tg_scope *scope)
{
    if (!tg_comm_sum(&scope->comm, result != NULL)) return TG_OK;
    json_t *summary = NULL;
    tg_status status =
        tg_comm_agree(&scope->comm, scope->comm.rank ? TG_OK : tg_results_read(folder, &summary));
    if (!status) status = tg_result_create(result, summary, folder, scope);
    json_decref(summary);
    return status;
}

const char *tgpipe_result_json(const tgpipe_result *result)
{
    return result ? result->text : NULL;
}

double tgpipe_result_number(const tgpipe_result *result, const char *path)
{
    const json_t *value = result ? result->object : NULL;
    for (const char *at = path, *end = path; value && *end; at = end + 1) {
        end = strchrnul(at, '/');
        char *digits_end = NULL;
        const size_t index = strtoul(at, &digits_end, 10);
        const bool is_index = json_is_array(value) && end > at && digits_end == end;
        value = is_index ? json_array_get(value, index) : json_object_getn(value, at, (size_t)(end - at));
    }
    return json_is_number(value) ? json_number_value(value) : NAN;
}

const char *tgpipe_result_folder(const tgpipe_result *result)
{
    return result ? result->folder.text : NULL;
}

void tgpipe_result_destroy(tgpipe_result *result)
{
    if (!result) return;
    if (result->owns_folder) tg_folder_remove(result->folder.text);
    json_decref(result->object);
    free(result->text);
    free(result);
}
