target_sources(tgpipe_core PRIVATE
  advice.c batches.c calibration.c device.c job.c labels.c leakage.c memory_file.c optimizing.c passes.c protocol.c resolve.c restart.c
  scaling.c settings.c split.c state.c local_events.c tuning.c
  plan/baseline.c plan/capacity.c plan/hops.c plan/history_planner.c plan/similar_planner.c plan/plan.c plan/planner.c plan/stale_reads.c
  plan/roots.c plan/feature_planner.c plan/writes.c
  pipeline/monitor.c pipeline/pause.c pipeline/pending.c pipeline/pipeline.c pipeline/probe.c
  pipeline/stages.c pipeline/step.c pipeline/summaries.c pipeline/trace.c
  scoring/inference.c scoring/batch_index.c scoring/evaluate.c scoring/eval_protocol.c scoring/gather.c scoring/historical.c
  scoring/metrics.c scoring/retention.c scoring/top.c scoring/trained.c
  run/continual.c run/increments.c run/init.c run/auto_import.c run/recovery.c run/report.c run/resume.c
  run/run.c run/run_folder.c run/train.c run/online_update.c)
