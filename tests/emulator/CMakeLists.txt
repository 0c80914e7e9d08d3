# The CUDA emulator: see README.md.

add_library(tgpipe_emulator STATIC
  src/copy.cpp src/cublas.cpp src/device.cpp src/event.cpp src/fiber.cpp src/graph.cpp src/grid.cpp
  src/launch.cpp src/memory.cpp src/nccl.cpp src/process.cpp src/stream.cpp src/transfer.cpp)
set_target_properties(tgpipe_emulator PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)
target_compile_options(tgpipe_emulator PUBLIC $<$<COMPILE_LANGUAGE:CXX>:-std=c++17>)
target_include_directories(tgpipe_emulator BEFORE PUBLIC include)
target_include_directories(tgpipe_emulator SYSTEM PRIVATE ${CBLAS_INCLUDE_DIR})
target_compile_definitions(tgpipe_emulator PUBLIC OMPI_SKIP_MPICXX MPICH_SKIP_MPICXX)
target_link_libraries(tgpipe_emulator PUBLIC tgpipe_options PRIVATE MPI::MPI_C BLAS::BLAS ${CMAKE_DL_LIBS})

# What a CUDA source gets: nvcc's implicit parts, and checks of every access's alignment and of array indices.
set(checks -fsanitize=alignment,bounds -fno-sanitize-recover=alignment,bounds)
set(as_nvcc -D__CUDACC__ "SHELL:-include \"${CMAKE_CURRENT_SOURCE_DIR}/include/cuda_runtime.h\""
  -UNDEBUG -fno-strict-aliasing -Wno-unknown-pragmas)
target_compile_options(tgpipe_emulator INTERFACE "$<$<COMPILE_LANGUAGE:CXX>:${as_nvcc};${checks}>")
# The module stays loaded, since it holds a signal handler and an exit handler.
target_link_options(tgpipe_emulator INTERFACE ${checks} LINKER:-z,nodelete)

# A module for dlopen, from .cu sources and any others. Each .cu file is compiled through a C++ file that
# includes it, so that it keeps its language in the target that nvcc builds.
function(tgpipe_emulated_module name)
  add_library(${name} MODULE)
  foreach(source ${ARGN})
    get_filename_component(source "${source}" ABSOLUTE)
    if(source MATCHES "\\.cu$")
      file(RELATIVE_PATH relative "${PROJECT_SOURCE_DIR}" "${source}")
      set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/${name}.sources/${relative}.cpp")
      file(GENERATE OUTPUT "${wrapper}" CONTENT "#include \"${source}\" // NOLINT\n")
      set(source "${wrapper}")
    endif()
    target_sources(${name} PRIVATE "${source}")
  endforeach()
  target_link_libraries(${name} PRIVATE tgpipe_emulator)
endfunction()

add_subdirectory(cases)
