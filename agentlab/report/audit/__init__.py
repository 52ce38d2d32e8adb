"""The report of `audit`."""
