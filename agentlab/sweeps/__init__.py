"""A sweep: Hydra expands and composes the jobs, and joblib or submitit runs them."""
