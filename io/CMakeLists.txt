foreach(folder hdf5 text run report)
  add_subdirectory(${folder})
endforeach()
