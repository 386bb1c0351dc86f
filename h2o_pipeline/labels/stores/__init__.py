"""Where taxonomies' indexes are kept: SQLite, Redis, or Parquet files."""
