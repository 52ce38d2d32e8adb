"""From a user's overrides to checked settings, and the objects that they name."""
