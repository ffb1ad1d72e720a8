"""Recording another solver. It runs in that solver's process, so it needs only numpy and h5py."""
