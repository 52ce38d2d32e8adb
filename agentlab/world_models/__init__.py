"""The causal model that an agent's choices imply (Richens and Everitt, arXiv 2402.10877).

`recovery` is the algorithm. It is given a `Problem` and an oracle, and never a world.
"""
