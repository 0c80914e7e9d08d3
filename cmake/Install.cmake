# `cmake --install` and the packages of `cpack`. An installation can be moved: the program finds the CUDA module,
# and the quick start finds the program, by relative paths, which is why the folders' names are fixed.

install(TARGETS tgpipe DESTINATION bin)
if(TARGET tgpipe_cuda)
  install(TARGETS tgpipe_cuda DESTINATION lib/tgpipe)
endif()

install(FILES README.md DESTINATION share/doc/tgpipe)
install(DIRECTORY docs DESTINATION share/doc/tgpipe)
install(DIRECTORY jobscripts DESTINATION share/tgpipe USE_SOURCE_PERMISSIONS PATTERN dependencies.sh EXCLUDE)

# Installs what the program prints when it is given the further arguments.
function(tgpipe_install_printed path)
  set(made "${PROJECT_BINARY_DIR}/${path}")
  get_filename_component(folder "${path}" DIRECTORY)
  file(MAKE_DIRECTORY "${PROJECT_BINARY_DIR}/${folder}")
  add_custom_command(OUTPUT "${made}" COMMAND tgpipe ${ARGN} > "${made}" DEPENDS tgpipe VERBATIM)
  install(FILES "${made}" DESTINATION "${folder}")
  set(printed ${printed} "${made}" PARENT_SCOPE)
endfunction()

if(NOT CMAKE_CROSSCOMPILING AND NOT TGPIPE_SANITIZE)
  tgpipe_install_printed(share/man/man1/tgpipe.1 --manual)
  tgpipe_install_printed(share/bash-completion/completions/tgpipe --completion bash)
  tgpipe_install_printed(share/zsh/vendor-completions/_tgpipe --completion zsh)
  tgpipe_install_printed(share/fish/vendor_completions.d/tgpipe.fish --completion fish)
  add_custom_target(tgpipe_manual ALL DEPENDS ${printed})
endif()

set(CPACK_GENERATOR TGZ)
find_program(DPKG_SHLIBDEPS dpkg-shlibdeps)
if(DPKG_SHLIBDEPS)
  list(APPEND CPACK_GENERATOR DEB)
endif()
set(CPACK_PACKAGE_CONTACT "tgpipe maintainers" CACHE STRING "The maintainer that packages name")
set(CPACK_PACKAGE_FILE_NAME "tgpipe-${PROJECT_VERSION}-${CMAKE_SYSTEM_PROCESSOR}")
set(CPACK_STRIP_FILES ON)
set(CPACK_SOURCE_IGNORE_FILES "/\\.git" "^${PROJECT_SOURCE_DIR}/(build[^/]*|quickstart)/")
set(CPACK_VERBATIM_VARIABLES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION science)
set(CPACK_DEBIAN_PACKAGE_DESCRIPTION "It learns from a stream of timestamped interactions, on CPUs or NVIDIA GPUs,
on one machine or across a cluster.")
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
if(MPI_C_LIBRARIES MATCHES "openmpi")
  set(CPACK_DEBIAN_PACKAGE_DEPENDS openmpi-bin)
endif()
include(CPack)
