# On their own, against an installed tgpipe: cmake -S examples -B build -DCMAKE_PREFIX_PATH=PREFIX
cmake_minimum_required(VERSION 3.18)
if(NOT TARGET tgpipe::tgpipe)
  project(tgpipe_examples C)
  find_package(tgpipe REQUIRED)
  find_package(MPI REQUIRED COMPONENTS C)
endif()

add_executable(example_train train.c)
target_link_libraries(example_train PRIVATE tgpipe::tgpipe)

add_executable(example_communicator communicator.c)
target_link_libraries(example_communicator PRIVATE tgpipe::tgpipe MPI::MPI_C)
