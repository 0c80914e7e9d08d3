# What speed.py runs beside tgpipe. Neither is installed.
foreach(name blas growth)
  add_executable(bench_${name} ${name}.c)
  target_link_libraries(bench_${name} PRIVATE tgpipe_core)
endforeach()
