# Built only on request: cmake --build build --target bench_growth
add_executable(bench_growth EXCLUDE_FROM_ALL growth.c)
target_link_libraries(bench_growth PRIVATE tgpipe_core)
