find_path(CMOCKA_INCLUDE_DIR cmocka.h)
find_library(CMOCKA_LIBRARY cmocka)
if(NOT CMOCKA_INCLUDE_DIR OR NOT CMOCKA_LIBRARY)
  message(STATUS "cmocka was not found: the tests are not built")
  return()
endif()

# Lets Open MPI run as root, and start more ranks than there are cores; and spares each launch a scan of the devices.
set(mpi_environment
  OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 HWLOC_COMPONENTS=-gl,-opencl,-pci,-linuxio
  OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)

if(CMAKE_CXX_COMPILER)
  add_subdirectory(emulator)
endif()

add_custom_target(unit_tests) # all that the tests labelled `unit` need

# A cmocka program from unit/test_NAME.c and any further sources.
function(tgpipe_unit_program name)
  add_executable(test_${name} unit/test_${name}.c unit/unit.c "${PROJECT_SOURCE_DIR}/src/cli/launch.c" ${ARGN})
  target_include_directories(test_${name} SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
  target_link_libraries(test_${name} PRIVATE tgpipe_core ${CMOCKA_LIBRARY})
  add_dependencies(unit_tests test_${name})
endfunction()

function(tgpipe_unit_test name)
  tgpipe_unit_program(${name} ${ARGN})
  add_test(NAME unit.${name} COMMAND test_${name})
  set_tests_properties(unit.${name} PROPERTIES LABELS unit TIMEOUT 300)
endfunction()

# The same under mpirun, on 1, 2 and 3 ranks. Open MPI itself leaks.
function(tgpipe_parallel_test name)
  tgpipe_unit_program(${name} ${ARGN})
  foreach(ranks 1 2 3)
    add_test(NAME unit.${name}.${ranks}
      COMMAND ${MPIEXEC_EXECUTABLE} ${MPIEXEC_NUMPROC_FLAG} ${ranks} $<TARGET_FILE:test_${name}>)
    set_tests_properties(unit.${name}.${ranks} PROPERTIES LABELS unit TIMEOUT 120 PROCESSORS ${ranks}
      ENVIRONMENT "LSAN_OPTIONS=detect_leaks=0;${mpi_environment}")
  endforeach()
endfunction()

# The ops in float64, which the backends are held to.
add_library(tgpipe_spec STATIC
  unit/spec/edges.c unit/spec/probe.c unit/spec/rows.c unit/spec/spec.c unit/spec/time.c unit/spec/units.c)
target_include_directories(tgpipe_spec SYSTEM PRIVATE ${CMOCKA_INCLUDE_DIR})
target_link_libraries(tgpipe_spec PRIVATE tgpipe_core)
foreach(name differences gradients ops)
  tgpipe_unit_test(${name})
  target_link_libraries(test_${name} PRIVATE tgpipe_spec)
endforeach()

tgpipe_unit_test(basics)
tgpipe_unit_test(cache)
tgpipe_unit_test(contention)
tgpipe_unit_test(history)
tgpipe_unit_test(import_values)
tgpipe_unit_test(undo)
tgpipe_unit_test(layers)
tgpipe_unit_test(layouts)
tgpipe_unit_test(local_plans unit/events.c)
tgpipe_unit_test(optimizers)
tgpipe_unit_test(restart)
tgpipe_unit_test(sampler)
tgpipe_unit_test(tuning)
tgpipe_unit_test(turns)
tgpipe_parallel_test(exchange)
tgpipe_parallel_test(metrics)
tgpipe_parallel_test(partition_choose)
tgpipe_parallel_test(planner unit/events.c)
tgpipe_parallel_test(store unit/events.c)
tgpipe_parallel_test(similar)

# The model that the manual adds, cut out of its page, and the registry with that one more word.
set(page "${PROJECT_SOURCE_DIR}/docs/contributing.md")
set(registry "${PROJECT_SOURCE_DIR}/src/models/registry.c")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${page}" "${registry}")
file(READ "${page}" example)
file(READ "${registry}" models)
string(REGEX REPLACE ".*```c\n([^`]*)```.*" "\\1" example "${example}")
string(REPLACE "X(edgebank)" "X(edgebank) X(gossip)" models "${models}")
file(CONFIGURE OUTPUT gossip.c CONTENT "@example@" @ONLY)
file(CONFIGURE OUTPUT registry.c CONTENT "@models@" @ONLY)
tgpipe_unit_test(new_model "${CMAKE_CURRENT_BINARY_DIR}/gossip.c" "${CMAKE_CURRENT_BINARY_DIR}/registry.c")

add_library(tgpipe_delay MODULE delay/delay.c)
target_link_libraries(tgpipe_delay PRIVATE tgpipe_options MPI::MPI_C)

add_subdirectory(system)
include(cuda.cmake)
add_subdirectory(library)
