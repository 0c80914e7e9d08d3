repo:
  namespace: tgpipe
