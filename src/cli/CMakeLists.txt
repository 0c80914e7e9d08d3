add_executable(tgpipe
  arguments.c describe.c describe_graph.c describe_mermaid.c describe_table.c
  generate.c help.c import.c inspect.c inspect_dataset.c inspect_run.c inspect_runs.c main.c
  partition.c paths.c selftest.c train.c)
target_sources(tgpipe PRIVATE completion.c manual.c versions.c)
target_sources(tgpipe PRIVATE append.c import_options.c)
target_sources(tgpipe PRIVATE inference_command.c embed.c eval.c predict.c)
target_sources(tgpipe PRIVATE stream.c)
target_link_libraries(tgpipe PRIVATE tgpipe_core)
set_target_properties(tgpipe PROPERTIES RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}")
