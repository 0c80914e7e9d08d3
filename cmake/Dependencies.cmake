# tgpipe_libraries: what the program links.

include(CheckSymbolExists)

find_package(MPI REQUIRED COMPONENTS C)
find_package(OpenMP REQUIRED COMPONENTS C)

set(HDF5_PREFER_PARALLEL ON)
find_package(HDF5 1.10 REQUIRED COMPONENTS C)
# Its header is asked, since FindHDF5's own HDF5_IS_PARALLEL can be false for a parallel HDF5 2.
set(CMAKE_REQUIRED_INCLUDES ${HDF5_INCLUDE_DIRS})
check_symbol_exists(H5_HAVE_PARALLEL H5pubconf.h TG_HDF5_IS_PARALLEL)
if(NOT TG_HDF5_IS_PARALLEL)
  message(FATAL_ERROR "The HDF5 at ${HDF5_INCLUDE_DIRS} was built without MPI. Install libhdf5-openmpi-dev or "
                      "load a parallel HDF5 module, then configure in a new build folder.")
endif()

# OpenBLAS unless BLA_VENDOR names another library with the CBLAS interface.
if(NOT BLA_VENDOR)
  set(BLA_VENDOR OpenBLAS)
endif()
find_package(BLAS REQUIRED)
find_path(CBLAS_INCLUDE_DIR cblas.h PATH_SUFFIXES openblas blis REQUIRED)

find_path(JANSSON_INCLUDE_DIR jansson.h REQUIRED)
find_library(JANSSON_LIBRARY jansson REQUIRED)
find_package(LibArchive REQUIRED)
find_package(ZLIB REQUIRED)
find_package(Iconv REQUIRED) # in the C library, but conda's is on its own

add_library(tgpipe_libraries INTERFACE)
target_include_directories(tgpipe_libraries SYSTEM INTERFACE
  ${HDF5_INCLUDE_DIRS} ${CBLAS_INCLUDE_DIR} ${JANSSON_INCLUDE_DIR})
target_link_libraries(tgpipe_libraries INTERFACE
  ${HDF5_C_LIBRARIES} MPI::MPI_C OpenMP::OpenMP_C BLAS::BLAS ${JANSSON_LIBRARY} LibArchive::LibArchive
  ZLIB::ZLIB Iconv::Iconv ${CMAKE_DL_LIBS} m)

set(CMAKE_REQUIRED_INCLUDES ${CBLAS_INCLUDE_DIR})
set(CMAKE_REQUIRED_LIBRARIES ${BLAS_LIBRARIES})
check_symbol_exists(openblas_set_num_threads cblas.h TG_HAVE_OPENBLAS)
unset(CMAKE_REQUIRED_INCLUDES)
unset(CMAKE_REQUIRED_LIBRARIES)
if(TG_HAVE_OPENBLAS)
  target_compile_definitions(tgpipe_libraries INTERFACE TG_HAVE_OPENBLAS)
else()
  target_compile_definitions(tgpipe_libraries INTERFACE TG_BLAS_VENDOR="${BLA_VENDOR}")
endif()
