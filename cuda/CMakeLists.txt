# The loader is always part of the program; the module is built where there is a CUDA compiler.
target_sources(tgpipe_core PRIVATE loader.c)
# The module calls back into whichever program loaded it.
target_link_options(tgpipe_core INTERFACE -rdynamic LINKER:--undefined=tg_watchdog_arm)

set(sources memory.cu module.cu nccl.cu queue.cu replay.cu
  kernels/attend.cu kernels/dispatch.cu kernels/gru.cu kernels/norm.cu kernels/optimize.cu kernels/product.cu
  kernels/rows.cu kernels/sample.cu kernels/score.cu kernels/time.cu)
list(TRANSFORM sources PREPEND "${CMAKE_CURRENT_SOURCE_DIR}/")
set(TGPIPE_CUDA_SOURCES ${sources} PARENT_SCOPE) # the tests build them again, for the emulator

if(NOT TGPIPE_CUDA_FOUND)
  return()
endif()

add_library(tgpipe_cuda MODULE ${sources})
set_target_properties(tgpipe_cuda PROPERTIES PREFIX "" LIBRARY_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}"
  CUDA_STANDARD 17 CUDA_VISIBILITY_PRESET hidden)
target_link_libraries(tgpipe_cuda PRIVATE tgpipe_options CUDA::cublas)
target_compile_options(tgpipe_cuda PRIVATE -lineinfo -Xcompiler=-Wall,-Wextra
  -Xptxas=--warn-on-spills,--warn-on-local-memory-usage
  "$<$<BOOL:${TGPIPE_WERROR}>:-Werror=all-warnings;-Xptxas=--warning-as-error;-Xcompiler=-Werror>")

if(TGPIPE_NCCL_FOUND)
  target_compile_definitions(tgpipe_cuda PRIVATE TG_HAVE_NCCL)
  target_include_directories(tgpipe_cuda SYSTEM PRIVATE ${NCCL_INCLUDE_DIR})
  target_link_libraries(tgpipe_cuda PRIVATE ${NCCL_LIBRARY})
else()
  message(STATUS "Building without NCCL: several GPUs will exchange through MPI")
endif()
