repo:
  namespace: tgpipe
  api: v2.0
