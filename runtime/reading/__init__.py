"""Reading labels: a text is cut into lines, and a reader turns lines into strings."""
