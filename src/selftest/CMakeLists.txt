target_sources(tgpipe_core PRIVATE case.c declare.c mock_step.c operand.c table.c)
