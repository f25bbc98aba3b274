"""The math model: its data, its networks, its losses and its measures."""
