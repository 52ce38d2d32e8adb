"""What reports add when the learner is a language model: its calls, prompts and replies."""
