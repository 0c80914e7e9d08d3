/* Which GPU each rank takes, and whether NCCL can connect those. A launcher may show each rank other GPUs,
 * all numbered from 0, so they are compared by UUID. */
#include "cuda/gpu.cuh"

#include <algorithm>
#include <stdio.h>
#include <stdlib.h>
#include <vector>

static bool operator==(const cudaUUID_t &first, const cudaUUID_t &second)
{
    return !memcmp(&first, &second, sizeof first);
}

/* The GPUs that a rank sees. */
struct visible_cards {
    int rank, count;
    cudaUUID_t uuids[64];
};

static visible_cards find_visible(tg_gpu *gpu)
{
    static const char what[] = "opening it";
    visible_cards visible = {gpu->comm->rank, 0, {}};
    int count = 0;
    tg_gpu_ok(gpu, cudaGetDeviceCount(&count), what);
    cudaDeviceProp card;
    while (visible.count < tg_min(count, TG_COUNT(visible.uuids)) &&
           tg_gpu_ok(gpu, cudaGetDeviceProperties(&card, visible.count), what))
        visible.uuids[visible.count++] = card.uuid;
    return visible;
}

/* The ranks that see fewest choose first, and each takes the first of its GPUs that fewest have taken. */
tg_gpu_choice tg_gpu_choose(tg_gpu *gpu)
{
    const visible_cards mine = find_visible(gpu);
    std::vector<visible_cards> ranks(gpu->comm->host_size);
    tg_host->gather_host(gpu->comm, &mine, sizeof mine, ranks.data());
    std::sort(ranks.begin(), ranks.end(), [](const visible_cards &a, const visible_cards &b) {
        return a.count != b.count ? a.count < b.count : a.rank < b.rank;
    });

    std::vector<cudaUUID_t> taken;
    const auto less_taken = [&](const cudaUUID_t &a, const cudaUUID_t &b) {
        return std::count(taken.begin(), taken.end(), a) < std::count(taken.begin(), taken.end(), b);
    };
    tg_gpu_choice choice = {0, mine.count, mine.uuids[0]};
    for (const visible_cards &rank : ranks) {
        const cudaUUID_t *card = std::min_element(rank.uuids, rank.uuids + rank.count, less_taken);
        if (rank.rank == mine.rank) choice.device = static_cast<int>(card - rank.uuids);
        taken.push_back(*card);
    }
    return choice;
}

/* What a rank tells the others of its GPU. */
struct placement {
    cudaUUID_t card, first_visible;
    int bus[3];            /* the same for all MIG instances of a card */
    char nccl_host[64];    /* NCCL takes ranks whose NCCL_HOSTID differ to be on different hosts */
    char first_number[64]; /* what CUDA_VISIBLE_DEVICES calls the first visible GPU */
};

static placement find_placement(const tg_gpu_choice &choice, const cudaDeviceProp &card)
{
    placement mine = {
        card.uuid, choice.first_visible, {card.pciDomainID, card.pciBusID, card.pciDeviceID}, {}, {}};
    const char *host = getenv("NCCL_HOSTID"), *numbers = getenv("CUDA_VISIBLE_DEVICES");
    if (!numbers) numbers = "0";
    snprintf(mine.nccl_host, sizeof mine.nccl_host, "%s", host ? host : "");
    snprintf(mine.first_number, sizeof mine.first_number, "%.*s", static_cast<int>(strcspn(numbers, ",")),
             numbers);
    return mine;
}

/* CUDA_VISIBLE_DEVICES alone hides no GPU from NCCL, but a cgroup or a container does. Those number each
 * rank's GPUs anew, so that one number means different cards. */
tg_gpu_layout tg_gpu_find_layout(tg_gpu *gpu, const tg_gpu_choice &choice, const cudaDeviceProp &card)
{
    const tg_comm *comm = gpu->comm;
    const placement mine = find_placement(choice, card);
    std::vector<placement> all(comm->size), on_host(comm->host_size);
    tg_host->gather_all(comm, &mine, sizeof mine, all.data());
    tg_host->gather_host(comm, &mine, sizeof mine, on_host.data());

    int same_uuid = 0, same_bus = 0;
    bool isolated = false;
    gpu->sharers = 0;
    for (const placement &other : all) {
        gpu->sharers += other.card == mine.card;
        same_uuid += other.card == mine.card && !strcmp(other.nccl_host, mine.nccl_host);
    }
    for (const placement &other : on_host) {
        if (strcmp(other.nccl_host, mine.nccl_host) != 0) continue;
        same_bus += !memcmp(other.bus, mine.bus, sizeof mine.bus);
        isolated |=
            !strcmp(other.first_number, mine.first_number) && !(other.first_visible == mine.first_visible);
    }
    const tg_gpu_layout layout = same_uuid > 1 || same_bus > 1 ? TG_GPUS_SHARED
                                 : isolated                    ? TG_GPUS_ISOLATED
                                                               : TG_GPUS_DISTINCT;
    return static_cast<tg_gpu_layout>(static_cast<int>(tg_host->max(comm, layout)));
}
