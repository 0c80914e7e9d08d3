foreach(folder base comm graph nn cpu models data store plan engine tasks predict train api selftest cli)
  add_subdirectory(${folder})
endforeach()
