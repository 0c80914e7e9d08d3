target_sources(tgpipe_core PRIVATE
  checkpoint.c dataset.c dataset_summary.c dataset_writer.c features.c figures.c generate.c h5.c h5_array.c
  h5_attribute.c outputs.c partition_table.c provenance.c record.c scores.c candidates.c results.c timeline.c)
target_sources(tgpipe_core PRIVATE chart.c legend.c page.c results_h5.c tensorboard.c)
target_sources(tgpipe_core PRIVATE checkpoint_verify.c history.c identity.c)
target_sources(tgpipe_core PRIVATE h5_copy.c h5_texts.c tally.c)
target_sources(tgpipe_core PRIVATE csv.c embeddings.c ids.c requests.c requests_file.c)

add_subdirectory(import)
target_sources(tgpipe_core PRIVATE increments.c)
