repo:
  namespace: eofkit
  api: v2.0
