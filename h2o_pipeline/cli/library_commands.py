"""The commands that fill, show and look after the library."""

from h2o_pipeline.cli import add_commands, collection_commands, document_commands

COMMANDS = (*add_commands.COMMANDS, *document_commands.COMMANDS, *collection_commands.COMMANDS)
