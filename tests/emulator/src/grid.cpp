/* A thread has a fiber only from its start to its end, and one that ends hands its fiber to the next. So a
 * kernel without barriers is a plain loop on one stack. */
#include "grid.h"

#include "fiber.h"
#include "memory.h"

#include <cstdio>
#include <cxxabi.h>
#include <dlfcn.h>
#include <link.h>

namespace emulator
{

Position position;

constexpr unsigned lanes = 32;

struct Thread {
    Fiber *fiber;
    uint3 index;
    WarpCall call; /* from here on: the warp call that it waits in */
    unsigned mask, source;
    uint64_t offered, received;
};

/* Sets of lanes. */
struct Warp {
    unsigned ready, waiting;
};

struct Block {
    Thread threads[max_block_threads];
    Warp warps[max_block_threads / lanes];
    unsigned thread_count, warp_count;
    unsigned turn; /* how many warps have gone as far as they can */
    unsigned at_barrier;
    const char *barrier_file;
    int barrier_line;
};

static const Kernel *running;
static bool reverse;
static Block block;
static Thread *current;
static Fiber host;
static auto &idle_fibers = *new std::vector<Fiber *>;

bool kernel_is_running()
{
    return running;
}

/* A kernel with internal linkage has no dynamic symbol: addr2line takes the file and offset given instead. */
std::string kernel_name()
{
    Dl_info found{};
    if (!dladdr(running->function, &found)) return "a kernel";
    char text[400];
    if (char *name =
            found.dli_sname ? abi::__cxa_demangle(found.dli_sname, nullptr, nullptr, nullptr) : nullptr) {
        snprintf(text, sizeof text, "kernel %.200s", name);
        free(name);
    } else {
        const size_t offset = uintptr_t(running->function) - uintptr_t(found.dli_fbase);
        snprintf(text, sizeof text, "the kernel at `addr2line -Cfe %s %#zx`", found.dli_fname, offset);
    }
    return text;
}

std::string thread_name()
{
    char text[128];
    snprintf(text, sizeof text, "thread (%u, %u, %u) of block (%u, %u, %u) of ", threadIdx.x, threadIdx.y,
             threadIdx.z, blockIdx.x, blockIdx.y, blockIdx.z);
    return text + kernel_name();
}

/* Scheduling */

static void select_thread(unsigned number)
{
    current = &block.threads[number];
    position.thread = current->index;
}

static void release_block()
{
    for (unsigned warp = 0; warp < block.warp_count; warp++) block.warps[warp] = {~0U, 0};
    block.warps[block.warp_count - 1].ready >>= block.warp_count * lanes - block.thread_count;
    block.turn = block.at_barrier = 0;
}

static unsigned warp_in_turn()
{
    return reverse ? block.warp_count - 1 - block.turn : block.turn;
}

/* Moves on from a warp with no ready lane. False when the block has ended. */
static bool pass_turn()
{
    if (const unsigned waiting = block.warps[warp_in_turn()].waiting) {
        select_thread(warp_in_turn() * lanes + __builtin_ctz(waiting));
        fatal("%s waits for lanes %#x of its warp, but some have exited, don't exist or are elsewhere",
              thread_name().c_str(), current->mask);
    }
    if (++block.turn < block.warp_count) return true;
    if (block.at_barrier == 0) return false;
    if (block.at_barrier < block.thread_count)
        fatal("%s:%d: divergent barrier: %u of %u threads reached it, in %s", block.barrier_file,
              block.barrier_line, block.at_barrier, block.thread_count, kernel_name().c_str());
    release_block();
    return true;
}

/* Makes the next ready thread current. False when the block has ended. */
static inline bool select_next()
{
    while (!block.warps[warp_in_turn()].ready)
        if (!pass_turn()) return false;
    unsigned &ready = block.warps[warp_in_turn()].ready;
    const unsigned lane = reverse ? lanes - 1 - __builtin_clz(ready) : __builtin_ctz(ready);
    ready &= ~(1U << lane);
    select_thread(warp_in_turn() * lanes + lane);
    return true;
}

[[noreturn]] static void run_threads()
{
    for (;;) {
        running->call();
        Fiber *self = std::exchange(current->fiber, nullptr);
        const bool more = select_next();
        if (more && !current->fiber) {
            current->fiber = self;
        } else {
            idle_fibers.push_back(self);
            self->switch_to(more ? *current->fiber : host);
        }
    }
}

/* Leaves `self` for the next ready thread, of which there must be one. */
static void yield(Fiber &self)
{
    select_next();
    if (!current->fiber) {
        if (idle_fibers.empty()) idle_fibers.push_back(new Fiber(run_threads));
        current->fiber = idle_fibers.back();
        idle_fibers.pop_back();
    }
    if (current->fiber != &self) self.switch_to(*current->fiber);
}

/* Barriers and shuffles */

void meet_block(const char *file, int line)
{
    if (!running) fatal("%s:%d: host code called __syncthreads", file, line);
    if (block.at_barrier++ > 0 && line != block.barrier_line)
        fatal("%s:%d: divergent barrier: %s is here, and others are at %s:%d", file, line,
              thread_name().c_str(), block.barrier_file, block.barrier_line);
    block.barrier_file = file;
    block.barrier_line = line;
    yield(*current->fiber);
}

/* A lane whose source lies beyond its group of `width` keeps its own value. */
static unsigned source_lane(WarpCall call, unsigned lane, unsigned operand, unsigned width)
{
    const unsigned last = lane | (width - 1);
    unsigned source = lane;
    if (call == WarpCall::index) source = (lane & ~(width - 1)) | (operand & (width - 1));
    if (call == WarpCall::butterfly) source = lane ^ (operand % lanes);
    if (call == WarpCall::down) source = lane + operand % lanes;
    return source <= last ? source : lane;
}

/* Releases the lanes of `mask`, all waiting, if they are in the same call. A source outside gives poison. */
static void release_lanes(Warp &warp, Thread *threads, WarpCall call, unsigned mask)
{
    for (unsigned rest = mask; rest; rest &= rest - 1) {
        Thread &thread = threads[__builtin_ctz(rest)];
        if (thread.mask != mask || thread.call != call) return;
        thread.received = mask >> thread.source & 1 ? threads[thread.source].offered : poison * 0x100000001U;
    }
    warp.waiting &= ~mask;
    warp.ready |= mask;
}

uint64_t meet_warp(WarpCall call, unsigned mask, uint64_t bits, unsigned operand, int width)
{
    if (!running) fatal("host code called a warp function");
    Thread &self = *current;
    const unsigned number = &self - block.threads, lane = number % lanes;
    if (!(mask >> lane & 1)) fatal("%s is not in its own mask %#x", thread_name().c_str(), mask);
    if (width < 1 || width > int(lanes) || (width & (width - 1)))
        fatal("%s shuffles with width %d", thread_name().c_str(), width);

    self.call = call;
    self.mask = mask;
    self.source = source_lane(call, lane, operand, width);
    self.offered = bits;
    Warp &warp = block.warps[number / lanes];
    warp.waiting |= 1U << lane;
    if ((warp.waiting & mask) == mask) release_lanes(warp, &self - lane, call, mask);
    yield(*self.fiber);
    return self.received;
}

/* Grids */

struct Region {
    char *start;
    size_t bytes;
};

/* The thread-local storage of the module that holds the emulator and the kernels: every __shared__ array. */
static Region shared_memory()
{
    static thread_local char anchor;
    Region region = {&anchor, 0};
    const auto visit = [](dl_phdr_info *module, size_t, void *data) {
        auto *found = static_cast<Region *>(data);
        for (int i = 0; i < module->dlpi_phnum; i++) {
            const Region storage = {static_cast<char *>(module->dlpi_tls_data), module->dlpi_phdr[i].p_memsz};
            if (module->dlpi_phdr[i].p_type != PT_TLS) continue;
            if (uintptr_t(found->start) - uintptr_t(storage.start) >= storage.bytes) continue;
            *found = storage;
            return 1;
        }
        return 0;
    };
    dl_iterate_phdr(visit, &region);
    return region;
}

static uint3 coordinates(uint64_t number, dim3 size)
{
    return {unsigned(number % size.x), unsigned(number / size.x % size.y),
            unsigned(number / size.x / size.y)};
}

static void shape_block(dim3 size)
{
    block.thread_count = 0;
    for (unsigned z = 0; z < size.z; z++)
        for (unsigned y = 0; y < size.y; y++)
            for (unsigned x = 0; x < size.x; x++) block.threads[block.thread_count++].index = {x, y, z};
    block.warp_count = (block.thread_count + lanes - 1) / lanes;
}

void run_grid(const Kernel &kernel, dim3 grid_size, dim3 block_size)
{
    running = &kernel;
    reverse = settings().reverse;
    position.grid_size = grid_size;
    position.block_size = block_size;
    shape_block(block_size);

    /* The module's host code may keep thread-local variables of its own there. */
    const Region shared = shared_memory();
    const std::vector<char> saved(shared.start, shared.start + shared.bytes);
    const uint64_t blocks = uint64_t{grid_size.x} * grid_size.y * grid_size.z;
    for (uint64_t i = 0; i < blocks; i++) {
        position.block = coordinates(reverse ? blocks - 1 - i : i, grid_size);
        fill_with_poison(shared.start, shared.bytes);
        release_block();
        yield(host);
    }
    std::copy(saved.begin(), saved.end(), shared.start);

    check_canaries();
    running = nullptr;
}

} // namespace emulator
