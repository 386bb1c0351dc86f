"""One part of the page a module. Its `add` lays out the components, and tells the `Screen` their views and actions."""
