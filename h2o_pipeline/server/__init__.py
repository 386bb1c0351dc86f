"""One port for the page (`ui/`) and the API (`api/`), and what they share: the guard, the model, its queue, uploads."""
