"""One module a format, each with `read(source) -> Reading`. They run in the worker process."""
