target_sources(tgpipe_objects PRIVATE
  comm.c cores.c exchange.c host_memory.c library.c remote_query.c scatter.c)
