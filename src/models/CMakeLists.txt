target_sources(tgpipe_core PRIVATE
  aggregators.c attention.c heads.c inputs.c memory.c model.c parts.c registry.c
  apan.c dysat.c gat.c graphsage.c jodie.c pair.c tgat.c tgn.c)
