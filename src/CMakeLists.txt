target_sources(tgpipe_core PRIVATE
  base/arena.c base/files.c base/names.c base/status.c base/system.c base/text.c
  comm/comm.c)

add_subdirectory(cli)
