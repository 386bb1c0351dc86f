"""From a prompt to streamed text. It knows no documents; the layers above see only `text_model.py`."""
