#include "api/answers.h"

#include <stdlib.h>

#include "api/context.h"

/* A failed call leaves NULL, which reads as empty. */
static const tg_answers *table_of(const tgpipe_answers *answers)
{
    static const tg_answers empty;
    return answers ? &answers->table : &empty;
}

int64_t tgpipe_answers_rows(const tgpipe_answers *answers)
{
    return table_of(answers)->rows;
}

const float *tgpipe_answers_values(const tgpipe_answers *answers, int *width)
{
    if (width) *width = table_of(answers)->width;
    return table_of(answers)->values;
}

const char *tgpipe_answers_text(tgpipe_answers *answers, int64_t row, const char *column)
{
    const tg_answers *table = table_of(answers);
    const char *text = NULL;
    tg_call call;
    tg_call_begin(&call, NULL);
    for (int i = 0; !text && row >= 0 && row < table->rows && i < table->column_count; i++)
        if (!strcmp(table->columns[i].name, column))
            text = tg_answers_text(table, row, &table->columns[i], &answers->cell);
    tg_call_end(&call, TG_OK);
    return text;
}

void tgpipe_answers_write_csv(const tgpipe_answers *answers, FILE *file)
{
    tg_call call;
    tg_call_begin(&call, NULL);
    tg_answers_write_csv(table_of(answers), &(tg_csv){.file = file});
    tg_call_end(&call, TG_OK);
}

tgpipe_status tgpipe_answers_to_arrow(const tgpipe_answers *answers, struct ArrowArrayStream *stream)
{
    tg_call call;
    tg_call_begin(&call, NULL);
    const tg_status status = tg_require(stream, "stream");
    return tg_call_end(&call, status ? status : tg_answers_export(table_of(answers), stream));
}

void tgpipe_answers_destroy(tgpipe_answers *answers)
{
    if (answers) tg_answers_destroy(&answers->table);
    free(answers);
}
