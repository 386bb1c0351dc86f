"""The Gradio page. Only `address.py` and `guard.py` can be imported without loading Gradio."""
