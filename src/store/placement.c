#include "store/placement.h"

#include <stdio.h>

#include "base/text.h"

const char *const tg_placement_names[] = {[TG_PLACE_DEVICE] = "device",
                                          [TG_PLACE_PINNED] = "pinned",
                                          [TG_PLACE_MANAGED] = "managed",
                                          [TG_PLACE_AUTO] = "auto",
                                          NULL};

tg_status tg_placement_choose(tg_placement *placement, tg_placement_choice choice, tg_backend *backend)
{
    const size_t room = backend->separate ? backend->free_bytes(backend) : SIZE_MAX;
    size_t used = 0;
    for (int i = 0; i < TG_HOLDINGS; i++) {
        const bool fits = used + placement->bytes[i] <= room;
        placement->place[i] = choice != TG_PLACE_AUTO ? (tg_place)choice
                              : fits                  ? TG_PLACE_DEVICE
                                                      : TG_PLACE_PINNED;
        /* Managed memory counts too: paging beyond what a card has free can hang it. */
        if (placement->place[i] != TG_PLACE_PINNED) used += placement->bytes[i];
    }
    if (used <= room) return TG_OK;
    return tg_fail(TG_FAILED,
                   "{placement} %s: graph, features and memory need %s of the GPU, which has %s free; use "
                   "{placement} auto or pinned, or more GPUs",
                   tg_placement_names[choice], tg_bytes_text((double)used).text,
                   tg_bytes_text((double)room).text);
}

void tg_placement_describe(const tg_placement *placement, const tg_backend *backend, char *text, size_t size)
{
    static const char *const holdings[] = {"memory", "graph", "node features", "edge features"};
    static const char *const places[] = {" on the GPU", " in pinned host memory", " in managed memory"};
    size_t used = 0;
    text[0] = '\0';
    for (int i = 0; i < TG_HOLDINGS && used < size; i++)
        if (placement->bytes[i])
            used += (size_t)snprintf(text + used, size - used, "%s%s %s%s", used ? ", " : "", holdings[i],
                                     tg_bytes_text((double)placement->bytes[i]).text,
                                     backend->separate ? places[placement->place[i]] : "");
}
