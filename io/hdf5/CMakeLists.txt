target_sources(tgpipe_objects PRIVATE
  appended.c candidates.c checksum.c dataset.c dataset_grow.c dataset_history.c dataset_read.c dataset_summary.c
  dataset_undo.c dataset_writer.c features.c generate.c h5.c h5_array.c h5_attribute.c h5_copy.c h5_storage.c
  h5_texts.c identity.c late_values.c partition_table.c provenance.c times.c)
