"""What sits at a decision."""
