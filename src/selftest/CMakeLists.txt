target_sources(tgpipe_core PRIVATE
  case.c declare.c links.c mock_step.c operand.c sampling.c selftest.c table.c timings.c training.c)
