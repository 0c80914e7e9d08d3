#include "io/provenance.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

json_t *tg_json_text(const char *text)
{
    json_t *string = json_string(text);
    char *plain = string ? NULL : strdup(text);
    if (!plain) return string;
    for (char *c = plain; *c; c++)
        if ((unsigned char)*c > 0x7f) *c = '?';
    string = json_string(plain);
    free(plain);
    return string;
}

json_t *tg_data_identity_json(const tg_data_identity *data)
{
    const tg_stamp origin = tg_clock_stamp(data->clock, 0);
    char fingerprint[17];
    snprintf(fingerprint, sizeof fingerprint, "%016" PRIx64, data->fingerprint);
    return json_pack("{sI sI sI sI so ss}", "events", (json_int_t)data->events, "train_end",
                     (json_int_t)data->train_end, "val_end", (json_int_t)data->val_end, "nodes",
                     (json_int_t)data->nodes, "time_origin",
                     data->clock.integer ? json_integer(origin.integer) : json_real(origin.real),
                     "fingerprint", fingerprint);
}
