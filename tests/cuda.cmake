# The CUDA backend's tests: each runs through the emulator, and on a GPU where there is one.

tgpipe_emulated_module(tgpipe_cuda_emulated ${TGPIPE_CUDA_SOURCES})
target_compile_definitions(tgpipe_cuda_emulated PRIVATE TG_HAVE_NCCL)
