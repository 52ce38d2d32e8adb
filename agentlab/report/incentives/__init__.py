"""The report of `incentives`."""
