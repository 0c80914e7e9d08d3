target_sources(tgpipe_objects PRIVATE
  chart.c page.c timeline.c)
