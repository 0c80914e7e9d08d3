/* Runs a kernel's threads: one block at a time, and in it one warp at a time as far as it can go, which is
 * the order most likely to show a missing barrier. */
#pragma once

#include "process.h"

namespace emulator
{

constexpr unsigned max_block_threads = 1024;

/* Runs the whole grid. A fault is fatal. */
void run_grid(const Kernel &kernel, dim3 grid_size, dim3 block_size);

bool kernel_is_running();

/* For messages: the running kernel, and the running thread with its block and kernel. */
std::string kernel_name();
std::string thread_name();

} // namespace emulator
