"""From a conversation to token ids in windows of 400."""
