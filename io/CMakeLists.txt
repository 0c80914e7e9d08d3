target_sources(tgpipe_core PRIVATE
  baseline.c candidates.c chart.c checkpoint.c checkpoint_verify.c csv.c dataset.c dataset_summary.c dataset_writer.c
  embeddings.c epochs.c features.c metrics.c generate.c h5.c h5_array.c h5_attribute.c h5_copy.c h5_texts.c
  identity.c ids.c increments.c legend.c outputs.c page.c partition_table.c provenance.c record.c requests.c
  requests_file.c results.c results_h5.c scores.c tally.c tensorboard.c timeline.c times.c)

add_subdirectory(import)
