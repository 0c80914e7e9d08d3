# tgpipe_options: the language, warnings and include paths of every host source.

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Asserts guard our own invariants outside the inner loops, and stay on.
foreach(flags CMAKE_C_FLAGS_RELEASE CMAKE_C_FLAGS_RELWITHDEBINFO)
  string(REPLACE "-DNDEBUG" "" ${flags} "${${flags}}")
endforeach()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)

add_library(tgpipe_options INTERFACE)
target_include_directories(tgpipe_options INTERFACE
  "${PROJECT_SOURCE_DIR}/include" "${PROJECT_SOURCE_DIR}/src" "${PROJECT_SOURCE_DIR}")
target_compile_definitions(tgpipe_options INTERFACE _GNU_SOURCE TG_VERSION="${PROJECT_VERSION}")
target_compile_options(tgpipe_options INTERFACE
  "$<$<COMPILE_LANGUAGE:C,CXX>:-Wall;-Wextra;-Wshadow;-Wvla;$<$<BOOL:${TGPIPE_WERROR}>:-Werror>>"
  "$<$<COMPILE_LANGUAGE:C>:-Wpedantic;-Wconversion;-Wno-sign-conversion;-Wstrict-prototypes;-Wmissing-prototypes>")

# So that plans have the same bits on a CPU and on a GPU. The CPU's kernels ask for fused multiply-adds again.
string(APPEND CMAKE_C_FLAGS " -ffp-contract=off")

if(TGPIPE_SANITIZE)
  set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
  target_compile_options(tgpipe_options INTERFACE "$<$<COMPILE_LANGUAGE:C,CXX>:${sanitizers}>")
  target_link_options(tgpipe_options INTERFACE ${sanitizers})
endif()
