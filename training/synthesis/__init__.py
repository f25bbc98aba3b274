"""An endless, seeded stream of labelled diagrams."""
