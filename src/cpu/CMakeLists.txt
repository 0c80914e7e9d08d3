target_sources(tgpipe_objects PRIVATE contention.c cpu.c library.c)

# The kernels, compiled for one instruction set.
function(tgpipe_kernels isa)
  set(target tgpipe_kernels_${isa})
  add_library(${target} OBJECT
    kernels/aggregate.c kernels/attend.c kernels/elementwise.c kernels/gru.c kernels/norm.c kernels/optimize.c
    kernels/weight_grad.c kernels/product.c kernels/rows.c kernels/score.c kernels/table.c
    kernels/tiles.c kernels/time.c kernels/gat_attend.c)
  target_link_libraries(${target} PRIVATE tgpipe_options tgpipe_libraries)
  target_compile_definitions(${target} PRIVATE TG_ISA=${isa})
  # None of these lets the compiler reorder a sum or assume that there is no NaN.
  target_compile_options(${target} PRIVATE -fno-math-errno -fno-trapping-math -ffp-contract=fast ${ARGN})
  if(NOT isa STREQUAL baseline) # so that clang-tidy and editors see each source once
    set_target_properties(${target} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  endif()
  set_target_properties(${target} PROPERTIES C_VISIBILITY_PRESET hidden)
  target_sources(tgpipe_core PRIVATE $<TARGET_OBJECTS:${target}>)
  target_sources(tgpipe_shared PRIVATE $<TARGET_OBJECTS:${target}>)
endfunction()

tgpipe_kernels(baseline)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64")
  tgpipe_kernels(avx2 -mavx2 -mfma -mtune=haswell)
  tgpipe_kernels(avx512 -mavx512f -mavx512vl -mavx512dq -mavx512bw -mfma -mtune=skylake-avx512
    -mprefer-vector-width=512)
endif()
