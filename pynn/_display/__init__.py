"""Pictures of a network: what they show, where it goes, and the SVG and DOT that draw it."""
