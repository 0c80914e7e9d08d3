target_sources(tgpipe_objects PRIVATE
  batches.c data.c ids.c increments.c labels.c local_events.c requests.c requests_file.c scaling.c split.c
  user_table.c)
