"""Where tasks run: local processes or a Dask cluster, with a watchdog and a progress bar."""
