"""Messages and mailboxes. `mime` takes them apart, and their attachments are read as `members`."""
