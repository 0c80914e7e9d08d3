target_sources(tgpipe_core PRIVATE
  columns.c columns_guess.c dictionary.c import.c input.c layout.c layout_report.c notation.c rows.c
  sample.c staging.c staging_write.c table.c values.c)
