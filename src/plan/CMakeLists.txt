target_sources(tgpipe_objects PRIVATE
  baseline.c capacity.c distributed_sampler.c feature_planner.c history_planner.c hops.c plan.c planner.c roots.c
  similar_planner.c stale_reads.c versions.c window.c writes.c)
