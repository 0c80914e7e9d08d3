target_sources(tgpipe_objects PRIVATE
  gaps.c graph.c history.c pair_features.c pool.c)
