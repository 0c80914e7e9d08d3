target_sources(tgpipe_objects PRIVATE
  batches.c data.c distribution.c ids.c increments.c labels.c local_events.c requests.c requests_file.c scaling.c
  split.c time_slices.c user_table.c)
