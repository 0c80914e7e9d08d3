target_sources(tgpipe_core PRIVATE checkpoint.c dataset.c h5.c h5_array.c h5_attribute.c provenance.c results.c)
