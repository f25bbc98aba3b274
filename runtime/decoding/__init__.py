"""From the maps that a network gives to nodes, texts and connectors."""
