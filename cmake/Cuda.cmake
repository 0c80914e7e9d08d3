# Finds the CUDA compiler, cuBLAS, cuRAND's header and NCCL, none of which is required. Sets TGPIPE_CUDA_FOUND
# and TGPIPE_NCCL_FOUND.

set(TGPIPE_CUDA_FOUND OFF)
if(NOT TGPIPE_CUDA)
  return()
endif()

find_package(CUDAToolkit 11.8 QUIET) # the first with cudaLaunchKernelEx
if(NOT CUDAToolkit_FOUND OR NOT TARGET CUDA::cublas)
  message(STATUS "No CUDA toolkit of 11.8 or later, with cuBLAS, was found: building for the CPU alone")
  return()
endif()

find_path(CURAND_INCLUDE_DIR curand_philox4x32_x.h HINTS ${CUDAToolkit_INCLUDE_DIRS})
if(NOT CURAND_INCLUDE_DIR)
  message(WARNING "The CUDA toolkit lacks cuRAND's curand_philox4x32_x.h (libcurand-dev), so this build is for the CPU "
                  "alone. -DTGPIPE_CUDA=OFF silences this.")
  return()
endif()

find_path(NCCL_INCLUDE_DIR nccl.h HINTS ENV NCCL_ROOT ENV NCCL_HOME ${CUDAToolkit_INCLUDE_DIRS} PATH_SUFFIXES include)
find_library(NCCL_LIBRARY nccl HINTS ENV NCCL_ROOT ENV NCCL_HOME ${CUDAToolkit_LIBRARY_DIR} PATH_SUFFIXES lib)
set(TGPIPE_NCCL_FOUND OFF)
if(TGPIPE_NCCL AND NCCL_INCLUDE_DIR AND NCCL_LIBRARY)
  file(STRINGS "${NCCL_INCLUDE_DIR}/nccl.h" definition REGEX "^#define NCCL_VERSION_CODE ")
  string(REGEX MATCH "[0-9]+" version "${definition}")
  if(version GREATER_EQUAL 21400) # 2.13 takes SIGUSR1 for itself
    set(TGPIPE_NCCL_FOUND ON)
  else()
    message(STATUS "The NCCL in ${NCCL_INCLUDE_DIR} is older than 2.14; NCCL_ROOT names another")
  endif()
endif()

# The data-centre architectures that this toolkit knows, and PTX of the newest for cards to come.
if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  execute_process(COMMAND ${CUDAToolkit_NVCC_EXECUTABLE} --list-gpu-code OUTPUT_VARIABLE known)
  set(architectures)
  foreach(number 70 75 80 86 89 90 100 103 120)
    if(known MATCHES "sm_${number}(\n|$)")
      list(APPEND architectures ${number}-real)
      set(newest ${number})
    endif()
  endforeach()
  set(CMAKE_CUDA_ARCHITECTURES ${architectures} ${newest}-virtual CACHE STRING "CUDA architectures")
endif()

if(NOT CMAKE_CUDA_COMPILER AND NOT DEFINED ENV{CUDACXX})
  set(ENV{CUDACXX} "${CUDAToolkit_NVCC_EXECUTABLE}") # it need not be on the PATH
endif()
include(CheckLanguage)
check_language(CUDA)
if(NOT CMAKE_CUDA_COMPILER)
  message(WARNING "${CUDAToolkit_NVCC_EXECUTABLE} can't compile a test program, so this build is for the CPU alone. "
                  "CUDAHOSTCXX names another host compiler; -DTGPIPE_CUDA=OFF silences this.")
  return()
endif()
enable_language(CUDA)
foreach(flags CMAKE_CUDA_FLAGS_RELEASE CMAKE_CUDA_FLAGS_RELWITHDEBINFO)
  string(REPLACE "-DNDEBUG" "" ${flags} "${${flags}}")
endforeach()

set(TGPIPE_CUDA_FOUND ON)
