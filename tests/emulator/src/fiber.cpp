#include "fiber.h"

#include "process.h"

#include <cerrno>
#include <sys/mman.h>

#ifdef __has_feature
#if __has_feature(address_sanitizer) && !defined(__SANITIZE_ADDRESS__)
#define __SANITIZE_ADDRESS__ 1
#endif
#endif
#ifdef __SANITIZE_ADDRESS__
#include <sanitizer/common_interface_defs.h>
#endif

#ifndef EMULATOR_UCONTEXT
/* Swaps the registers that a System V call preserves. swapcontext would add a system call to every switch. */
extern "C" void emulator_swap_stacks(void **suspended, void *resumed);
asm(R"(
    .pushsection .text
    .globl emulator_swap_stacks
    .hidden emulator_swap_stacks
    .type emulator_swap_stacks, @function
emulator_swap_stacks:
    push %rbp; push %rbx; push %r12; push %r13; push %r14; push %r15
    mov %rsp, (%rdi)
    mov %rsi, %rsp
    pop %r15; pop %r14; pop %r13; pop %r12; pop %rbx; pop %rbp
    ret
    .size emulator_swap_stacks, . - emulator_swap_stacks
    .popsection
)");
#endif

namespace emulator
{

constexpr size_t mapped_bytes = 256 << 10, guard_bytes = 64 << 10;

static Fiber *leaving, *arriving;

Fiber::Fiber(void (*entry)()) : entry_(entry)
{
    void *mapped = mmap(nullptr, mapped_bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (mapped == MAP_FAILED || mprotect(mapped, guard_bytes, PROT_NONE))
        fatal("can't map a fiber's stack: %s", strerror(errno));

    /* Stacks of slightly different sizes keep the lanes' frames out of each other's cache sets. */
    static size_t made;
    char *stack = static_cast<char *>(mapped) + guard_bytes;
    stack_ = stack;
    stack_bytes_ = mapped_bytes - guard_bytes - made++ % 64 * 320;

#ifdef EMULATOR_UCONTEXT
    getcontext(&context_);
    context_.uc_stack.ss_sp = stack;
    context_.uc_stack.ss_size = stack_bytes_;
    context_.uc_link = nullptr;
    makecontext(&context_, begin, 0);
#else
    /* Six registers, where to return, and a null caller that also aligns the stack as a call would. */
    void **frame = reinterpret_cast<void **>(stack + stack_bytes_) - 8;
    frame[6] = reinterpret_cast<void *>(begin);
    context_ = frame;
#endif
}

void Fiber::begin()
{
    arriving->arrive();
    arriving->entry_();
}

void Fiber::arrive()
{
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_finish_switch_fiber(sanitizer_state_, &leaving->stack_, &leaving->stack_bytes_);
#endif
}

void Fiber::switch_to(Fiber &next)
{
    leaving = this;
    arriving = &next;
#ifdef __SANITIZE_ADDRESS__
    __sanitizer_start_switch_fiber(&sanitizer_state_, next.stack_, next.stack_bytes_);
#endif
#ifdef EMULATOR_UCONTEXT
    swapcontext(&context_, &next.context_);
#else
    emulator_swap_stacks(&context_, next.context_);
#endif
    arrive();
}

} // namespace emulator
