/* An event file is a list of records, each with checksums around one protocol buffer:
 *
 *     Event {1: wall time, 2: step, 3: file version | 5: Summary {1: Value {1: tag, 2: float}}}
 *
 * Tags are short enough for every length inside to take one byte. */
#include "io/run/tensorboard.h"

#include <dirent.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define FILE_PREFIX "events.out.tfevents."
#define FILE_SUFFIX ".tgpipe"

/* A field's first byte: its number times 8, plus its wire type. */
enum {
    WALL_TIME = 0x09,
    STEP = 0x10,
    FILE_VERSION = 0x1a,
    SUMMARY = 0x2a,
    VALUE = 0x0a,
    TAG = 0x0a,
    FLOAT = 0x15
};
enum { LENGTH_BYTES = 8, CHECKSUM_BYTES = 4, MORE = 0x80 };

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied into records as they are");

typedef struct {
    double wall_time;
    int64_t at;
    char tag[TG_TAG_SIZE];
    float value;
} scalar;

typedef struct {
    uint8_t bytes[2 * TG_TAG_SIZE];
    uint64_t size;
} event;

/* ---- Records ---- */

/* CRC-32C, with TensorFlow's mask. */
static uint32_t checksum(const void *data, size_t size)
{
    uint32_t crc = ~0U;
    for (size_t i = 0; i < size; i++) {
        crc ^= ((const uint8_t *)data)[i];
        for (int bit = 0; bit < 8; bit++) crc = crc >> 1 ^ (crc & 1 ? 0x82f63b78U : 0);
    }
    return (~crc >> 15 | ~crc << 17) + 0xa282ead8U;
}

static void put(event *e, int first, const void *data, size_t size)
{
    e->bytes[e->size++] = (uint8_t)first;
    if (size) memcpy(e->bytes + e->size, data, size);
    e->size += size;
}

static void put_nested(event *e, int field, const void *data, size_t size)
{
    put(e, field, NULL, 0);
    put(e, (int)size, data, size);
}

static event encode(const scalar *s)
{
    event value = {0}, summary = {0}, e = {0};
    put_nested(&value, TAG, s->tag, strlen(s->tag));
    put(&value, FLOAT, &s->value, sizeof s->value);
    put_nested(&summary, VALUE, value.bytes, value.size);
    put(&e, WALL_TIME, &s->wall_time, sizeof s->wall_time);
    put(&e, STEP, NULL, 0);
    uint64_t rest = (uint64_t)s->at;
    for (; rest >= MORE; rest /= MORE) put(&e, (int)(rest % MORE) + MORE, NULL, 0);
    put(&e, (int)rest, NULL, 0);
    put_nested(&e, SUMMARY, summary.bytes, summary.size);
    return e;
}

/* Whether the event is one that `encode` makes. */
static bool decode(const event *e, scalar *s)
{
    *s = (scalar){0};
    memcpy(&s->wall_time, e->bytes + 1, sizeof s->wall_time);
    const uint8_t *at = e->bytes + 2 + sizeof s->wall_time;
    for (int shift = 0, more = 1; more && shift < 63; shift += 7, more = *at++ & MORE)
        s->at |= (int64_t)(*at % MORE) << shift;
    const uint8_t *tag = at + 6; /* past three fields' first bytes and lengths */
    const size_t length = tag[-1] % TG_TAG_SIZE;
    memcpy(s->tag, tag, length);
    memcpy(&s->value, tag + length + 1, sizeof s->value);
    const event again = encode(s);
    return again.size == e->size && !memcmp(again.bytes, e->bytes, e->size);
}

static void write_record(FILE *file, const event *e)
{
    fwrite(&e->size, LENGTH_BYTES, 1, file);
    fwrite(&(uint32_t){checksum(&e->size, LENGTH_BYTES)}, CHECKSUM_BYTES, 1, file);
    fwrite(e->bytes, e->size, 1, file);
    fwrite(&(uint32_t){checksum(e->bytes, e->size)}, CHECKSUM_BYTES, 1, file);
}

/* False at the end of the file, and at a record that a kill cut short. */
static bool read_record(FILE *file, event *e)
{
    uint32_t sum = 0;
    *e = (event){0};
    return fread(&e->size, LENGTH_BYTES, 1, file) && fread(&sum, CHECKSUM_BYTES, 1, file) &&
           e->size <= sizeof e->bytes && fread(e->bytes, e->size, 1, file) &&
           fread(&sum, CHECKSUM_BYTES, 1, file) && sum == checksum(e->bytes, e->size);
}

/* ---- Series ---- */

bool tg_tag_begins(const char *tag, const char *prefix)
{
    return !strncmp(tag, prefix, strlen(prefix));
}

bool tg_tag_counts_steps(const char *tag)
{
    return tg_tag_begins(tag, TG_STEP_TAGS) || tg_tag_begins(tag, TG_SUMMARY_TAGS);
}

const tg_series *tg_tensorboard_find(const tg_tensorboard *tensorboard, const char *tag)
{
    for (int i = 0; i < tensorboard->count; i++)
        if (!strcmp(tensorboard->series[i].tag, tag)) return &tensorboard->series[i];
    return NULL;
}

/* The tag's series with room for another point, or NULL. Its room doubles at each power of two. */
static tg_series *series_with_room(tg_tensorboard *tensorboard, const char *tag)
{
    tg_series *series = (tg_series *)tg_tensorboard_find(tensorboard, tag);
    if (!series) {
        tg_series *all = reallocarray(tensorboard->series, (size_t)tensorboard->count + 1, sizeof *all);
        if (!all) return NULL;
        tensorboard->series = all;
        series = &all[tensorboard->count++];
        *series = (tg_series){0};
        snprintf(series->tag, sizeof series->tag, "%s", tag);
    }
    if (series->count & (series->count - 1)) return series;
    tg_point *points = reallocarray(series->points, (size_t)tg_max(1, 2 * series->count), sizeof *points);
    if (points) series->points = points;
    return points ? series : NULL;
}

static void add(tg_tensorboard *tensorboard, const scalar *s)
{
    tg_series *series = series_with_room(tensorboard, s->tag);
    if (!series) tensorboard->error = ENOMEM;
    if (!series || (series->count && series->points[series->count - 1].at >= s->at)) return;
    series->points[series->count++] = (tg_point){s->at, s->value};
    if (!tensorboard->file) return;
    const event e = encode(s);
    write_record(tensorboard->file, &e);
}

static double wall_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

void tg_tensorboard_add(tg_tensorboard *tensorboard, const char *tag, int64_t at, double value)
{
    if (!tensorboard->file) return;
    scalar s = {.wall_time = wall_time(), .at = at, .value = (float)value};
    snprintf(s.tag, sizeof s.tag, "%s", tag);
    add(tensorboard, &s);
}

tg_status tg_tensorboard_flush(tg_tensorboard *tensorboard)
{
    if (tensorboard->file && !tensorboard->error && (fflush(tensorboard->file) || ferror(tensorboard->file)))
        tensorboard->error = errno ? errno : EIO;
    return tensorboard->error ? tg_fail(TG_FAILED, "cannot write %s: %s", tensorboard->path.text,
                                        strerror(tensorboard->error))
                              : TG_OK;
}

/* ---- Files ---- */

/* The time in the name of one of our event files, or 0 for any other name. */
static long long time_in(const char *name)
{
    char *end = NULL;
    if (!tg_tag_begins(name, FILE_PREFIX)) return 0;
    const long long time = strtoll(name + strlen(FILE_PREFIX), &end, 10);
    return strcmp(end, FILE_SUFFIX) ? 0 : time;
}

/* Removes those from before `oldest`, and returns the time of the newest. */
static long long sweep(const char *folder, long long oldest)
{
    long long newest = 0;
    DIR *listing = opendir(folder);
    if (!listing) return 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        const long long time = time_in(entry->d_name);
        if (time && time < oldest) unlinkat(dirfd(listing), entry->d_name, 0);
        newest = tg_max(newest, time);
    }
    closedir(listing);
    return newest;
}

/* Returns whether it took the whole file: its version, and then only whole scalars that are wanted. */
static bool take_over(tg_tensorboard *tensorboard, const char *path, int64_t steps, int64_t epochs)
{
    FILE *file = fopen(path, "rbe");
    if (!file) return false;
    scalar s;
    int64_t left_out = 0, whole_bytes = 0;
    for (event e; read_record(file, &e); whole_bytes += LENGTH_BYTES + 2 * CHECKSUM_BYTES + (int64_t)e.size) {
        if (decode(&e, &s) && !tg_tag_begins(s.tag, TG_TEST_TAGS) && s.at > 0 &&
            s.at <= (tg_tag_counts_steps(s.tag) ? steps : epochs))
            add(tensorboard, &s);
        else
            left_out++;
    }
    const bool whole = left_out == 1 && ftell(file) == whole_bytes && feof(file);
    fclose(file);
    return whole;
}

static void forget_series(tg_tensorboard *tensorboard)
{
    for (int i = 0; i < tensorboard->count; i++) free(tensorboard->series[i].points);
    free(tensorboard->series);
    tensorboard->series = NULL;
    tensorboard->count = 0;
}

/* A new file has a later name, because a TensorBoard that is running never reads a file's start again. */
tg_status tg_tensorboard_open(tg_tensorboard *tensorboard, const char *run_folder, int64_t steps,
                              int64_t epochs)
{
    static const char version[] = "brain.Event:2";
    tg_path folder, earlier, temp;
    tg_status status = tg_path_format(&folder, "%s/tensorboard", run_folder);
    if (!status) status = tg_folder_create(folder.text);
    if (status) return status;
    const double now = wall_time();
    const long long before = sweep(folder.text, 0), time = tg_max((int64_t)now, before + 1);
    status = tg_path_format(&earlier, "%s/" FILE_PREFIX "%lld" FILE_SUFFIX, folder.text, before);
    if (!status)
        status = tg_path_format(&tensorboard->path, "%s/" FILE_PREFIX "%lld" FILE_SUFFIX, folder.text, time);
    if (!status)
        status = tg_path_format(&temp, "%s/partial", folder.text); /* no name that TensorBoard reads */
    if (status) return status;

    if (take_over(tensorboard, earlier.text, steps, epochs)) tensorboard->file = fopen(earlier.text, "abe");
    if (tensorboard->file) {
        tensorboard->path = earlier;
        sweep(folder.text, before);
        return TG_OK;
    }
    forget_series(tensorboard);
    tensorboard->file = fopen(temp.text, "wbe");
    if (!tensorboard->file)
        return tg_fail(TG_FAILED, "cannot write %s: %s", tensorboard->path.text, strerror(errno));
    event first = {0};
    put(&first, WALL_TIME, &now, sizeof now);
    put_nested(&first, FILE_VERSION, version, strlen(version));
    write_record(tensorboard->file, &first);
    take_over(tensorboard, earlier.text, steps, epochs);
    status = tg_temp_file_finish(&temp, tensorboard->path.text, tg_tensorboard_flush(tensorboard));
    if (!status) sweep(folder.text, time);
    return status;
}

void tg_tensorboard_close(tg_tensorboard *tensorboard)
{
    if (tensorboard->file) fclose(tensorboard->file);
    forget_series(tensorboard);
    *tensorboard = (tg_tensorboard){0};
}
