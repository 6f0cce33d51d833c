"""General tools for the rest of metanet: errors, limits, settings, files, threads, processes and compiling."""
