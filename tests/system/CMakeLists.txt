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

foreach(name append import_columns import_faults import_features import_files import_layouts import_text scripts)
  tgpipe_system_test(${name} system)
endforeach()
foreach(name describe generate inspect inspect_run partition selftest
    train_cluster train_data train_faults train_features train_learning train_memory
    train_optimizers train_options train_pipeline train_progress train_ranks train_results)
  tgpipe_system_test(${name} system)
endforeach()
tgpipe_system_test(inspect_runs system)
tgpipe_system_test(train_summaries system)
tgpipe_system_test(train_views system)
foreach(name train_kills train_recovery train_resume train_watchdog)
  tgpipe_system_test(${name} system)
endforeach()
tgpipe_system_test(eval system)
tgpipe_system_test(eval_negatives system)
tgpipe_system_test(predict system)
tgpipe_system_test(predict_files system)
tgpipe_system_test(stream system)
tgpipe_system_test(stream_resume system)
tgpipe_system_test(stream_models long)
tgpipe_system_test(eval_published long)
tgpipe_system_test(train_many_kills long)
tgpipe_system_test(conformance long)
tgpipe_system_test(train_many_ranks long)
tgpipe_system_test(install system)
tgpipe_system_test(network system)
tgpipe_system_test(slurm long)
foreach(name models model_options pair_history tasks train_files)
  tgpipe_system_test(${name} system)
endforeach()
tgpipe_system_test(every_pair_of_options long)
