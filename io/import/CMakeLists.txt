target_sources(tgpipe_core PRIVATE
  array.c array_npy.c array_torch.c bundle.c columns.c columns_guess.c dictionary.c fields.c gzip.c import.c input.c
  import_base.c import_events.c import_labels.c import_nodes.c import_write.c layout.c layout_clock.c layout_keyed.c
  layout_report.c layout_steps.c notation.c pickle.c schema.c schema_file.c entry.c rows.c sample.c spool.c
  staging.c staging_notes.c table.c values.c)
