repo:
  namespace: thresher
  api: v2.0
