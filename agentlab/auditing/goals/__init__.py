"""What a checkpoint pursues, and whether as a means or an end. No training is run."""
