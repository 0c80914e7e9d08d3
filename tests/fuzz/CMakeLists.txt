# libFuzzer programs, which TGPIPE_FUZZ builds. tests/fuzz/run.sh builds and runs one.

if(NOT CMAKE_C_COMPILER_ID MATCHES "Clang")
  message(FATAL_ERROR "TGPIPE_FUZZ needs Clang: configure a new build folder with -DCMAKE_C_COMPILER=clang")
endif()

# The readers alone, with what they call, and with limits small enough to reach.
file(GLOB readers CONFIGURE_DEPENDS
  "${PROJECT_SOURCE_DIR}/io/text/*.c" "${PROJECT_SOURCE_DIR}/io/hdf5/*.c"
  "${PROJECT_SOURCE_DIR}/src/base/*.c" "${PROJECT_SOURCE_DIR}/src/comm/*.c")
add_library(fuzzed_readers STATIC ${readers} scratch.c)
target_link_libraries(fuzzed_readers PUBLIC tgpipe_options tgpipe_libraries)
target_compile_definitions(fuzzed_readers PUBLIC FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION __SANITIZE_ADDRESS__)
target_compile_options(fuzzed_readers PUBLIC
  -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all)
target_link_options(fuzzed_readers PUBLIC -fsanitize=fuzzer,address,undefined)

foreach(name array text)
  add_executable(fuzz_${name} fuzz_${name}.c)
  target_link_libraries(fuzz_${name} PRIVATE fuzzed_readers)
endforeach()
