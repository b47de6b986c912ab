"""From a graph to its communities: the closed loop, the ladder and the choice of K."""
