"""What a diagram means: as a program, as an automaton, and where it makes no sense."""
