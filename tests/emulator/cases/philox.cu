/* The stand-in for cuRAND's Philox, against the published answers, the host's and the toolkit's own. */
#include "case.h"
#include "philox.h"

#include <curand_philox4x32_x.h>

struct Draw {
    uint4 counter;
    uint2 key;
    uint4 bits;
};

static __global__ void draw(Draw *draws)
{
    Draw &own = draws[blockIdx.x];
    own.bits = curand_Philox4x32_10(own.counter, own.key);
}

static std::vector<Draw> drawn(const std::vector<Draw> &draws)
{
    Draw *array = upload(draws, nullptr);
    OK(launch(draw, unsigned(draws.size()), 1, nullptr, array));
    return download(array, draws.size(), nullptr);
}

static void compare_with(void (*reference)(uint32_t *, const uint32_t *))
{
    std::vector<Draw> draws;
    for (uint32_t i = 0, x = 1; i < 1000; i++, x = x * 69069 + 1)
        draws.push_back({make_uint4(x, x * x, i, ~x), make_uint2(x * 3, x >> 7), {}});
    for (const Draw &got : drawn(draws)) {
        uint32_t block[] = {got.counter.x, got.counter.y, got.counter.z, got.counter.w};
        const uint32_t key[] = {got.key.x, got.key.y};
        reference(block, key);
        EXPECT(memcmp(block, &got.bits, sizeof block) == 0);
    }
}

/* The known answers that Salmon, Moraes, Dror and Shaw publish with Random123. */
CASE(philox)
{
    const std::vector<Draw> known = {
        {{0, 0, 0, 0}, {0, 0}, {0x6627e8d5, 0xe169c58d, 0xbc57ac4c, 0x9b00dbd8}},
        {{~0U, ~0U, ~0U, ~0U}, {~0U, ~0U}, {0x408f276d, 0x41c83b0e, 0xa20bc7c6, 0x6d5451fd}},
        {{0x243f6a88, 0x85a308d3, 0x13198a2e, 0x03707344},
         {0xa4093822, 0x299f31d0},
         {0xd16cfe09, 0x94fdcceb, 0x5001e420, 0x24126ea1}}};
    for (const Draw &answer : known) {
        const Draw got = drawn({{answer.counter, answer.key, {}}})[0];
        EXPECT(memcmp(&got.bits, &answer.bits, sizeof got.bits) == 0);
    }
    compare_with(philox_of_host);
}

#ifdef HAVE_TOOLKIT
CASE(philox_toolkit)
{
    compare_with(philox_of_toolkit);
}
#endif
