target_sources(tgpipe_objects PRIVATE
  calibration.c eval_protocol.c historical.c leakage.c metrics.c negatives.c task.c)
