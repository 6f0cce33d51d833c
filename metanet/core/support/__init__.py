"""What every part needs and no search is particular about: errors, limits, files, threads and compiling."""
