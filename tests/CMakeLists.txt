find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY)
  message(STATUS "cmocka was not found: the tests are not built")
  return()
endif()

# Lets Open MPI run as root, and start more ranks than there are cores.
set(mpi_environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)

if(CMAKE_CXX_COMPILER)
  add_subdirectory(emulator)
endif()

# A cmocka program from unit/test_NAME.c and any further sources.
function(tgpipe_unit_program name)
  add_executable(test_${name} unit/test_${name}.c ${ARGN})
  target_include_directories(test_${name} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
  target_link_libraries(test_${name} PRIVATE tgpipe_core ${CMOCKA_LIBRARY})
endfunction()

function(tgpipe_unit_test name)
  tgpipe_unit_program(${name} ${ARGN})
  add_test(NAME unit.${name} COMMAND test_${name})
  set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 300)
endfunction()

# Tests of the program as users run it: system/test_NAME.py, under pytest.
find_package(Python3 COMPONENTS Interpreter)
function(tgpipe_system_test name)
  add_test(NAME system.${name}
    COMMAND ${Python3_EXECUTABLE} -B -m pytest -q -rs -p no:cacheprovider system/test_${name}.py
    WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(system.${name} PROPERTIES LABELS system TIMEOUT 900
    ENVIRONMENT "TGPIPE=$<TARGET_FILE:tgpipe>;TGPIPE_MPIEXEC=${MPIEXEC_EXECUTABLE};${mpi_environment}")
endfunction()

tgpipe_unit_test(import_values)

tgpipe_unit_program(partition_choose)
foreach(ranks 1 3)
  add_test(NAME unit.partition_choose.${ranks}
    COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:test_partition_choose>)
  set_tests_properties(unit.partition_choose.${ranks} PROPERTIES LABELS unit TIMEOUT 120
    ENVIRONMENT "LSAN_OPTIONS=detect_leaks=0;${mpi_environment}") # Open MPI itself leaks
endforeach()

tgpipe_system_test(generate)
tgpipe_system_test(import)
tgpipe_system_test(inspect)
tgpipe_system_test(partition)
include(cuda.cmake)
