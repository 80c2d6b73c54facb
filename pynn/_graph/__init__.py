"""Networks, their layers and their slots."""
