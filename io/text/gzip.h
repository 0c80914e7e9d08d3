/* The bytes of a descriptor, unpacked if they are gzip. libarchive's own filter verifies no checksum, and
 * takes a later member whose header is damaged for the end. A failure's message is only its cause. */
#pragma once

#include "base/status.h"

typedef struct tg_gzip tg_gzip;

/* False for a file that is known not to be gzip. A pipe's bytes can't be seen without taking them. */
bool tg_gzip_is_possible(int descriptor);

/* Borrows the descriptor. Close `*opened`, which may be NULL, whatever the status. */
tg_status tg_gzip_open(tg_gzip **opened, int descriptor);
void tg_gzip_close(tg_gzip *gzip);

/* Lends the next bytes until the next call. `*count` is zero at the end, with every member verified. */
tg_status tg_gzip_read(tg_gzip *gzip, const void **bytes, size_t *count);

bool tg_gzip_is_packed(const tg_gzip *gzip);

/* How many bytes have been taken from the descriptor. */
int64_t tg_gzip_taken(const tg_gzip *gzip);
