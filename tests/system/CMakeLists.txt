# Tests of the program as users run it: each test_NAME.py, under pytest.

# The first Python that has what they import. The first on the PATH often isn't the system's.
find_program(python_on_path python3)
foreach(python ${TGPIPE_PYTHON} ${python_on_path} /usr/bin/python3)
  execute_process(COMMAND ${python} -c "import pytest, h5py, numpy"
    RESULT_VARIABLE lacking OUTPUT_QUIET ERROR_QUIET)
  if(lacking EQUAL 0)
    set(pytest ${python} -B -m pytest -q -rs -p no:cacheprovider)
    break()
  endif()
endforeach()
unset(python_on_path CACHE)
if(NOT pytest)
  message(STATUS "No Python has pytest, h5py and numpy (TGPIPE_PYTHON names one): system tests are skipped")
  set(pytest ${CMAKE_COMMAND} -E echo "skipped: no Python has pytest, h5py and numpy to run")
endif()

# pytest exits with 0 when it has skipped every test, which its last line tells.
function(tgpipe_system_test name label)
  add_test(NAME system.${name} COMMAND ${pytest} test_${name}.py WORKING_DIRECTORY "${CMAKE_CURRENT_SOURCE_DIR}")
  set_tests_properties(system.${name} PROPERTIES LABELS ${label} TIMEOUT 900
    SKIP_REGULAR_EXPRESSION "^skipped: no Python;\n[0-9]+ skipped in "
    ENVIRONMENT "TGPIPE=$<TARGET_FILE:tgpipe>;TGPIPE_DELAY_LAYER=$<TARGET_FILE:tgpipe_delay>;TGPIPE_MPIEXEC=${MPIEXEC_EXECUTABLE};${mpi_environment}")
endfunction()

# These take minutes, or need more than the project installs. Those of the GPU are listed in ../cuda.cmake.
set(long bench_ranks conformance eval_published every_pair_of_options many_flipped_bytes slurm stream_models time_slices_many train_many_kills train_many_ranks)

file(GLOB files RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" CONFIGURE_DEPENDS test_*.py)
list(FILTER files EXCLUDE REGEX "^test_cuda")
foreach(file ${files})
  string(REGEX REPLACE "^test_(.*)\\.py$" "\\1" name ${file})
  if(name IN_LIST long)
    tgpipe_system_test(${name} long)
  else()
    tgpipe_system_test(${name} system)
  endif()
endforeach()

add_test(NAME system.tutorials COMMAND "${PROJECT_SOURCE_DIR}/tests/tutorials.sh" "${PROJECT_SOURCE_DIR}/docs/tutorials")
set_tests_properties(system.tutorials PROPERTIES LABELS system TIMEOUT 900
  ENVIRONMENT "PATH=$<TARGET_FILE_DIR:tgpipe>:$ENV{PATH};${mpi_environment}")
