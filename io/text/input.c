#include "io/text/input.h"

#include <archive.h>
#include <archive_entry.h>
#include <errno.h>
#include <fcntl.h>
#include <iconv.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/call.h"
#include "base/files.h"
#include "base/progress.h"
#include "io/text/gzip.h"
#include "io/text/signature.h"

enum { BLOCK_BYTES = 1 << 16, SIGNATURE_BYTES = 32 };

/* Tables of events pack 3 to 10 times, and 100 with wide constant features. */
enum { MOST_EXPANSION = 500, UNCHECKED_BYTES = 64 << 20 };

struct tg_input {
    tg_path name;
    const tg_text_source *source; /* in place of all that follows */
    int descriptor;               /* negative until it is open */
    tg_gzip *gzip; /* feeds the archive, unless that is a file of another kind, in which it may seek */
    struct archive *archive;
    bool ended;
    int64_t offered, unpacked; /* bytes: for the archive, and from it */
    tg_progress progress;      /* in bytes of the file */
    const char *encoding;      /* NULL while all has been ASCII */
    iconv_t converter;
    char *next; /* the `left` bytes of `block` that are not yet decoded */
    size_t left;
    char block[BLOCK_BYTES];
};

static tg_status damaged(const char *cause)
{
    return tg_fail(TG_BAD_INPUT, "the file is damaged or cut short (%s)", cause ? cause : "no reason given");
}

static tg_status archive_failure(const tg_input *input)
{
    return damaged(archive_error_string(input->archive));
}

/* Moves to the next member, passing over folders and what macOS adds. `*name` is NULL if there is none. */
static tg_status next_member(const tg_input *input, const char **name)
{
    for (*name = NULL;;) {
        struct archive_entry *entry = NULL;
        const int result = archive_read_next_header(input->archive, &entry);
        if (result == ARCHIVE_EOF) return TG_OK;
        if (result != ARCHIVE_OK && result != ARCHIVE_WARN) return archive_failure(input);
        const char *path = archive_entry_pathname(entry) ? archive_entry_pathname(entry) : "?";
        const char *slash = strrchr(path, '/'), *base = slash ? slash + 1 : path;
        if (archive_entry_filetype(entry) != AE_IFREG || !strncmp(base, "._", 2) ||
            !strcmp(base, ".DS_Store"))
            continue;
        *name = path;
        return TG_OK;
    }
}

static int64_t bytes_taken(const tg_input *input)
{
    return input->gzip ? tg_gzip_taken(input->gzip) : archive_filter_bytes(input->archive, -1);
}

static tg_status check_expansion(const tg_input *input)
{
    if (input->unpacked <= UNCHECKED_BYTES || input->unpacked / MOST_EXPANSION <= bytes_taken(input))
        return TG_OK;
    return tg_fail(TG_BAD_INPUT,
                   "it unpacks to more than %d times its size; if that is meant, unpack it into a pipe",
                   MOST_EXPANSION);
}

/* A tar archive ends before the checksum of the gzip around it, and bzip2 at whatever begins no stream. */
static tg_status check_end(tg_input *input)
{
    const char *another = NULL;
    tg_status status = next_member(input, &another);
    if (another)
        return tg_fail(TG_BAD_INPUT, "the archive also holds %s; unpack the file with the events", another);
    for (size_t count = input->gzip != NULL; !status && count;) {
        const void *rest = NULL;
        if (tg_gzip_read(input->gzip, &rest, &count)) return damaged(tg_message());
        input->offered += (int64_t)count;
        input->unpacked += (int64_t)count;
        status = check_expansion(input);
    }
    struct archive *archive = input->archive;
    if (!status && archive_format(archive) == ARCHIVE_FORMAT_RAW &&
        archive_filter_code(archive, 0) == ARCHIVE_FILTER_BZIP2 && archive_filter_count(archive) == 2 &&
        archive_filter_bytes(archive, -1) < input->offered)
        return damaged("bzip2: something follows its last whole stream");
    return status;
}

/* Reads until `wanted` bytes await decoding, or the input ends. */
static tg_status top_up(tg_input *input, size_t wanted)
{
    while (input->left < wanted && !input->ended) {
        input->next = memmove(input->block, input->next, input->left);
        const la_ssize_t count =
            archive_read_data(input->archive, input->block + input->left, BLOCK_BYTES - input->left);
        if (count < 0) return archive_failure(input);
        input->left += (size_t)count;
        input->unpacked += count;
        if (check_expansion(input)) return TG_BAD_INPUT;
        tg_progress_show(&input->progress, (double)bytes_taken(input));
        input->ended = !count;
        if (input->ended) return check_end(input);
    }
    return TG_OK;
}

static tg_status set_encoding(tg_input *input, const char *encoding)
{
    if (input->encoding) iconv_close(input->converter);
    input->converter = iconv_open("UTF-8", encoding);
    input->encoding = (intptr_t)input->converter == -1 ? NULL : encoding;
    return input->encoding ? TG_OK : tg_fail(TG_BAD_INPUT, "this system's iconv can't read %s", encoding);
}

static tg_status read_signature(tg_input *input, const char *encoding)
{
    static const struct {
        const char *mark, *encoding;
    } marks[] = {{"\xef\xbb\xbf", "UTF-8"}, {"\xff\xfe", "UTF-16LE"}, {"\xfe\xff", "UTF-16BE"}};
    const tg_status status = top_up(input, SIGNATURE_BYTES);
    if (status) return status;
    for (int i = 0; i < TG_COUNT(marks); i++) {
        const size_t length = strlen(marks[i].mark);
        if (input->left < length || memcmp(input->next, marks[i].mark, length) != 0) continue;
        input->next += length;
        input->left -= length;
        return set_encoding(input, marks[i].encoding);
    }
    if (encoding) return set_encoding(input, encoding);
    const char *form = tg_signature_name(input->next, input->left);
    if (form) return tg_fail(TG_BAD_INPUT, "it is %s", tg_spell_options(form).text);
    if (memchr(input->next, '\0', (size_t)tg_min((int64_t)input->left, SIGNATURE_BYTES)))
        return tg_fail(TG_BAD_INPUT,
                       "it is not delimited text, or is UTF-16 without a byte order mark (see {encoding})");
    return TG_OK;
}

static la_ssize_t feed(struct archive *archive, void *context, const void **bytes)
{
    tg_input *input = context;
    size_t count = 0;
    const tg_status status = tg_gzip_read(input->gzip, bytes, &count);
    input->offered += (int64_t)count;
    if (!status) return (la_ssize_t)count;
    archive_set_error(archive, EILSEQ, "%s", tg_message());
    return ARCHIVE_FATAL;
}

static tg_status open_archive(tg_input *input, const char *path)
{
    struct archive *archive = input->archive;

    archive_read_support_filter_bzip2(archive);
    archive_read_support_filter_xz(archive);
    archive_read_support_filter_zstd(archive);
    archive_read_support_format_zip(archive);
    archive_read_support_format_tar(archive);
    archive_read_support_format_raw(archive);
    archive_read_support_format_empty(archive);
    const int opened = input->gzip ? archive_read_open(archive, input, NULL, feed, NULL)
                                   : archive_read_open_filename(archive, path, BLOCK_BYTES);
    if (opened != ARCHIVE_OK) return archive_failure(input);
    const int layers = archive_filter_count(archive) - 1 + (input->gzip && tg_gzip_is_packed(input->gzip));
    if (layers > 1) return tg_fail(TG_BAD_INPUT, "it is %s", tg_packed_twice);
    const char *member = NULL;
    const tg_status status = next_member(input, &member);
    input->ended = !member;
    if (status || !member || archive_format(archive) == ARCHIVE_FORMAT_RAW) return status;
    if (layers && (archive_format(archive) & ARCHIVE_FORMAT_BASE_MASK) == ARCHIVE_FORMAT_ZIP)
        return tg_fail(TG_BAD_INPUT, "it is %s", tg_packed_twice);
    if (!strcmp(member, "[Content_Types].xml") || !strcmp(member, "mimetype") || !strncmp(member, "xl/", 3) ||
        !strncmp(member, "docProps/", 9))
        return tg_fail(TG_BAD_INPUT, "it is a spreadsheet; save it as CSV");
    const tg_path outer = input->name;
    return tg_path_format(&input->name, "%s (%s)", outer.text, member);
}

/* Without `path`, standard input. */
static tg_status open_file(tg_input *input, const char *path)
{
    struct stat facts;
    input->descriptor = path ? open(path, O_RDONLY | O_CLOEXEC) : fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);
    if (input->descriptor < 0 || fstat(input->descriptor, &facts))
        return tg_fail(TG_BAD_INPUT, "%s", strerror(errno));
    if (S_ISDIR(facts.st_mode)) return tg_fail(TG_BAD_INPUT, "it is a folder; name the file with the events");
    input->progress = tg_progress_begin("reading", facts.st_size, "bytes");
    if (tg_gzip_is_possible(input->descriptor)) return tg_gzip_open(&input->gzip, input->descriptor);
    input->offered = facts.st_size - lseek(input->descriptor, 0, SEEK_CUR);
    return TG_OK;
}

tg_status tg_input_open(tg_input **opened, const char *path, const char *encoding)
{
    tg_input *input = *opened = calloc(1, sizeof *input);
    if (!input) return tg_fail(TG_FAILED, "out of memory");
    input->descriptor = -1;
    input->archive = archive_read_new();
    if (!input->archive) return tg_fail(TG_FAILED, "out of memory");
    input->next = input->block;
    const bool piped = !strcmp(path, "-");
    tg_status status = tg_path_format(&input->name, "%s", piped ? "standard input" : path);
    if (!status) status = open_file(input, piped ? NULL : path);
    if (!status) status = open_archive(input, piped ? NULL : path);
    if (!status) status = read_signature(input, encoding);
    return status ? tg_fail(status, "cannot read %s: %s", input->name.text, tg_message()) : TG_OK;
}

tg_status tg_input_open_source(tg_input **opened, const tg_text_source *source, const char *name)
{
    tg_input *input = *opened = calloc(1, sizeof *input);
    if (!input) return tg_fail(TG_FAILED, "out of memory");
    input->descriptor = -1;
    input->source = source;
    return tg_path_format(&input->name, "%s", name);
}

void tg_input_close(tg_input *input)
{
    if (!input) return;
    tg_progress_end();
    if (input->encoding) iconv_close(input->converter);
    archive_read_free(input->archive);
    tg_gzip_close(input->gzip);
    if (input->descriptor >= 0) close(input->descriptor);
    free(input);
}

const char *tg_input_name(const tg_input *input)
{
    return input->name.text;
}

static size_t copy_ascii(tg_input *input, char *text, size_t size)
{
    const size_t most = size < input->left ? size : input->left;
    size_t count = 0;
    while (count < most && (unsigned char)input->next[count] < 0x80) count++;
    memcpy(text, input->next, count);
    input->next += count;
    input->left -= count;
    return count;
}

static size_t convert(tg_input *input, char *text, size_t size)
{
    char *end = text;
    iconv(input->converter, &input->next, &input->left, &end, &size); /* stops short of a bad byte */
    return (size_t)(end - text);
}

/* The first character beyond ASCII decides, so an id is read alike in every file. A statistical detector
 * takes a few accented names for another language's. Windows-1252 has all of Latin-1's printable characters.
 */
static tg_status convert_first(tg_input *input, char *text, size_t size, size_t *count)
{
    tg_status status = set_encoding(input, "UTF-8");
    if (!status) *count = convert(input, text, size);
    if (status || *count) return status;
    tg_note("note: %s is not UTF-8, and is read as Latin-1 (Windows-1252)", input->name.text);
    status = set_encoding(input, "WINDOWS-1252");
    if (!status) *count = convert(input, text, size);
    return status;
}

tg_status tg_input_read(tg_input *input, char *text, size_t size, size_t *count)
{
    *count = 0;
    tg_status status = tg_call_check_cancelled();
    if (!status && input->source) return input->source->read(input->source->context, text, size, count);
    if (!status) status = top_up(input, TG_LONGEST_CHARACTER);
    if (status || !input->left) return status;
    *count = input->encoding ? convert(input, text, size) : copy_ascii(input, text, size);
    if (!*count && !input->encoding) status = convert_first(input, text, size, count);
    if (status || *count) return status;
    return tg_fail(TG_BAD_INPUT, "byte 0x%02x is not %s text; name its encoding with {encoding}",
                   (unsigned char)*input->next, input->encoding);
}
