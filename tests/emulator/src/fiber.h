/* Fibers: stacks that take turns on one system thread. */
#pragma once

#include <cstddef>

#if !defined(__x86_64__) || defined(EMULATOR_UCONTEXT)
#define EMULATOR_UCONTEXT 1
#include <ucontext.h>
#endif

namespace emulator
{

class Fiber
{
  public:
    /* Stands for the system thread's own stack, which must be the first to switch. */
    Fiber() = default;

    /* Runs `entry`, which never returns, when first switched to. Lives as long as the process. */
    explicit Fiber(void (*entry)());

    /* Suspends this fiber, which must be the running one, and resumes `next`. */
    void switch_to(Fiber &next);

  private:
    static void begin();
    void arrive();

    void (*entry_)() = nullptr;
    const void *stack_ = nullptr;
    size_t stack_bytes_ = 0;
    [[maybe_unused]] void *sanitizer_state_ = nullptr;
#ifdef EMULATOR_UCONTEXT
    ucontext_t context_;
#else
    void *context_ = nullptr; /* the stack pointer, above which lie the saved registers */
#endif
};

} // namespace emulator
