"""From detected symbols to a graph."""
