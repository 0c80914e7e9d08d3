#include "comm/host_memory.h"

#include <stdlib.h>

#include "base/memory_limits.h"
#include "base/text.h"

/* Less is not worth reading the limits for. */
static const double least_checked = 4 << 20;

typedef struct {
    double bytes;
    uint64_t groups[TG_MOST_MEMORY_LIMITS];
    int64_t group_count;
} rank_need;

/* Returns how many of the host's ranks are in a group, and adds their needs to `*bytes`. */
static int sum_group(const rank_need *all, int ranks, uint64_t group, double *bytes)
{
    int members = 0;
    for (const rank_need *rank = all; rank < all + ranks; rank++)
        for (int i = 0; i < rank->group_count; i++) {
            if (rank->groups[i] != group) continue;
            *bytes += rank->bytes;
            members++;
        }
    return members;
}

/* Names the lowest limit that is exceeded. */
static tg_status compare(const tg_memory_limits *limits, const rank_need *all, int ranks, const char *purpose)
{
    const tg_memory_limit *exceeded = NULL;
    for (const tg_memory_limit *limit = limits->at; limit < limits->at + limits->count; limit++) {
        double bytes = 0;
        const int members = sum_group(all, ranks, limit->group, &bytes);
        if (bytes <= limit->bytes || (exceeded && exceeded->bytes <= limit->bytes)) continue;
        exceeded = limit;
        tg_message_set(
            "not enough memory for %s: %s at least %s in all, and %s", tg_spell_options(purpose).text,
            members > 1 ? tg_line_of("%d ranks on one host need", members).text : "the process needs",
            tg_bytes_text(bytes).text, limit->text);
    }
    return exceeded ? TG_FAILED : TG_OK;
}

tg_status tg_host_memory_check(const tg_comm *comm, const tg_memory_need *needs, int count)
{
    const tg_memory_need *largest = needs;
    rank_need mine = {0};
    for (const tg_memory_need *need = needs; need < needs + count; need++) {
        mine.bytes += need->bytes;
        if (need->bytes > largest->bytes) largest = need;
    }
    if (tg_comm_max(comm, mine.bytes) < least_checked) return TG_OK;

    const tg_memory_limits limits = tg_memory_limits_find();
    mine.bytes += tg_memory_in_use();
    for (; mine.group_count < limits.count; mine.group_count++)
        mine.groups[mine.group_count] = limits.at[mine.group_count].group;
    rank_need *all = calloc((size_t)comm->host_size, sizeof *all);
    tg_status status = tg_comm_agree(comm, all ? TG_OK : tg_fail(TG_FAILED, "out of memory"));
    if (!status && all) {
        tg_comm_gather_host(comm, &mine, sizeof mine, all);
        status = tg_comm_agree(comm, compare(&limits, all, comm->host_size, largest->purpose));
    }
    free(all);
    return status;
}
