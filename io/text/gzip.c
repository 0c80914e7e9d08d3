#include "io/text/gzip.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

enum { BLOCK_BYTES = 1 << 16, GZIP_WINDOW = 16 + MAX_WBITS };
static const unsigned char signature[] = {0x1f, 0x8b};

struct tg_gzip {
    int descriptor;
    bool packed, in_member, ended;
    int64_t taken;
    z_stream stream; /* whose input is the rest of `in` */
    unsigned char in[BLOCK_BYTES], out[BLOCK_BYTES];
};

bool tg_gzip_is_possible(int descriptor)
{
    unsigned char start[sizeof signature] = {0};
    const off_t place = lseek(descriptor, 0, SEEK_CUR);
    return place < 0 || pread(descriptor, start, sizeof start, place) < 0 ||
           !memcmp(start, signature, sizeof start);
}

/* Unless some input is left, reads at least `least` bytes, or all that remain. */
static tg_status refill(tg_gzip *gzip, size_t least)
{
    z_stream *stream = &gzip->stream;
    if (stream->avail_in) return TG_OK;
    stream->next_in = gzip->in;
    while (stream->avail_in < least && !gzip->ended) {
        const ssize_t count =
            read(gzip->descriptor, gzip->in + stream->avail_in, BLOCK_BYTES - stream->avail_in);
        if (count < 0 && errno == EINTR) continue;
        if (count < 0) return tg_fail(TG_BAD_INPUT, "%s", strerror(errno));
        stream->avail_in += (uInt)count;
        gzip->taken += count;
        gzip->ended = !count;
    }
    return TG_OK;
}

tg_status tg_gzip_open(tg_gzip **opened, int descriptor)
{
    tg_gzip *gzip = *opened = calloc(1, sizeof *gzip);
    if (!gzip || inflateInit2(&gzip->stream, GZIP_WINDOW) != Z_OK) return tg_fail(TG_FAILED, "out of memory");
    gzip->descriptor = descriptor;
    const tg_status status = refill(gzip, sizeof signature);
    gzip->packed = !memcmp(gzip->in, signature, sizeof signature);
    return status;
}

void tg_gzip_close(tg_gzip *gzip)
{
    if (gzip) inflateEnd(&gzip->stream);
    free(gzip);
}

bool tg_gzip_is_packed(const tg_gzip *gzip)
{
    return gzip->packed;
}

int64_t tg_gzip_taken(const tg_gzip *gzip)
{
    return gzip->taken;
}

/* Zeros after a member are padding, and anything else must be another member. */
static tg_status unpack(tg_gzip *gzip)
{
    z_stream *stream = &gzip->stream;
    for (; !gzip->in_member && stream->avail_in && !*stream->next_in; stream->avail_in--) stream->next_in++;
    if (!gzip->in_member && !stream->avail_in) return TG_OK;
    const int result = inflate(stream, Z_NO_FLUSH);
    gzip->in_member = result != Z_STREAM_END;
    if (result == Z_OK || (result == Z_STREAM_END && inflateReset(stream) == Z_OK)) return TG_OK;
    if (result == Z_BUF_ERROR) return tg_fail(TG_BAD_INPUT, "gzip: it ends inside a member");
    return tg_fail(TG_BAD_INPUT, "gzip: %s", stream->msg ? stream->msg : zError(result));
}

tg_status tg_gzip_read(tg_gzip *gzip, const void **bytes, size_t *count)
{
    z_stream *stream = &gzip->stream;
    tg_status status = refill(gzip, 1);
    if (!gzip->packed) {
        *bytes = stream->next_in;
        *count = stream->avail_in;
        stream->avail_in = 0;
        return status;
    }
    stream->next_out = gzip->out;
    stream->avail_out = BLOCK_BYTES;
    while (!status && stream->avail_out && (stream->avail_in || gzip->in_member)) {
        status = unpack(gzip);
        if (!status) status = refill(gzip, 1);
    }
    *bytes = gzip->out;
    *count = BLOCK_BYTES - stream->avail_out;
    return status;
}
