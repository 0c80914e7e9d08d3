target_sources(tgpipe_objects PRIVATE
  array.c array_npy.c array_torch.c bundle.c columns.c columns_guess.c columns_header.c csv.c dictionary.c entry.c
  feature_names.c fields.c gzip.c id.c import.c import_base.c import_events.c import_labels.c import_nodes.c
  import_overlap.c import_write.c input.c json_lines.c jumps.c layout.c layout_clock.c layout_keyed.c layout_late.c
  layout_report.c layout_steps.c notation.c pickle.c precedent.c rows.c sample.c schema.c schema_file.c signature.c
  spool.c staging.c staging_notes.c table.c types.c values.c)
