"""From a prompt's token ids to text: scheduling, sampling and stopping."""
