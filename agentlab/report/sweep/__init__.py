"""The summary of a sweep: its table, its plots and its page, made from its jobs' reports."""
