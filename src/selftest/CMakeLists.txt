# It prints, so it is no part of libtgpipe.so.
target_sources(tgpipe_core PRIVATE
  case.c declare_edges.c declare_rows.c declare_time.c declare_units.c links.c mock_step.c operand.c sampling.c
  selftest.c table.c timings.c training.c)
