"""From a file to searchable passages: the queue, one import's job, the indexer, and folders."""
