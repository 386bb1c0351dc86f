"""The library on disk, and all of its SQL. A function that takes `db` works inside its caller's transaction."""
