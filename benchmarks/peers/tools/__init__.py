"""One program for each peer, from files to U, S and V. All take the options of peers.job."""
