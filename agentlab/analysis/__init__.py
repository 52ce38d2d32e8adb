"""Incentives (Everitt et al., arXiv 1902.09980 and 2102.01685): from the graph, and in numbers."""
