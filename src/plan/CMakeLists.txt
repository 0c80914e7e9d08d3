target_sources(tgpipe_objects PRIVATE
  capacity.c device_planner.c distributed_sampler.c feature_planner.c packing.c plan.c planner.c primitives.c
  similar_planner.c sources.c stale_reads.c versions.c window.c)
