"""The small models that embed, rank and judge text."""
