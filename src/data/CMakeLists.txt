target_sources(tgpipe_objects PRIVATE
  batch_sampler.c batches.c data.c distribution.c feature_choice.c ids.c increments.c label_sample.c labels.c
  late_labels.c local_events.c request_features.c requests.c requests_file.c scaling.c snapshot.c split.c
  statistics.c time_slices.c user_table.c)
