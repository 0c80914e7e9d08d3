target_sources(tgpipe_core PRIVATE dataset.c dataset_summary.c dataset_writer.c generate.c h5.c h5_array.c h5_attribute.c)

add_subdirectory(import)
