/* tgpipe checksum */
#include "cli/command.h"

#include "cli/signals.h"
#include "io/hdf5/checksum.h"

typedef struct {
    const char *file;
} settings;

static const tg_option options[] = {
    {NULL, "FILE", TG_OPTION_TEXT, offsetof(settings, file),
     .help = "a data set or a checkpoint; whatever it holds now, damage included, is taken to be right"},
};

static tg_status run(const void *given, tg_comm *comm)
{
    (void)comm;
    const settings *s = given;
    const tg_path target = tg_link_target(s->file);
    tg_status status = tg_temp_file_remove_on_signal(target.text);
    if (!status) status = tg_checksums_update(target.text);
    if (!status) printf("%s: checksums updated\n", s->file);
    return status;
}

const tg_command tg_checksum_command = {.name = "checksum",
                                        .summary = "Update the checksums of a file that you have edited",
                                        .options = options,
                                        .option_count = TG_COUNT(options),
                                        .settings_size = sizeof(settings),
                                        .run = run};
