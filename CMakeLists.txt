cmake_minimum_required(VERSION 3.18)
project(tgpipe VERSION 0.1.0 DESCRIPTION "A trainer for temporal graph neural networks" LANGUAGES C)

option(TGPIPE_CUDA "Build the CUDA backend, where nvcc is found" ON)
option(TGPIPE_NCCL "Use NCCL between GPUs, where it is found" ON)
option(TGPIPE_METIS "Use METIS for partitioning, where it is found" ON)
option(TGPIPE_WERROR "Treat compiler warnings as errors" OFF)
option(TGPIPE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(TGPIPE_FUZZ "Build the libFuzzer programs of tests/fuzz, with Clang" OFF)
option(TGPIPE_TESTS "Build the tests, where cmocka is found" ON)

# An installed program keeps the libraries that it was built with, whatever modules are loaded later.
set(CMAKE_INSTALL_RPATH_USE_LINK_PATH ON CACHE BOOL "Record the libraries' folders in what is installed")

include(cmake/Compiler.cmake)
include(cmake/Dependencies.cmake)
include(cmake/Cuda.cmake)

# Everything but the command line, so that tests link what the program runs.
add_library(tgpipe_core STATIC)
target_link_libraries(tgpipe_core PUBLIC tgpipe_options tgpipe_libraries)
add_subdirectory(src)
add_subdirectory(io)
add_subdirectory(partition)
add_subdirectory(cuda)
add_subdirectory(bench)
include(cmake/Install.cmake)

if(TGPIPE_FUZZ)
  add_subdirectory(tests/fuzz)
endif()

if(TGPIPE_TESTS)
  include(CheckLanguage)
  check_language(CXX) # for the CUDA emulator
  if(CMAKE_CXX_COMPILER)
    enable_language(CXX)
  endif()
  enable_testing()
  add_subdirectory(tests)
endif()
