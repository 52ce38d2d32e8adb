"""What every job stands on: experiments, tests, budgets, terminal edges and the verdict."""
