"""The label reader: its network, its data and its loss."""
