"""The storage ports, their adapters, and one site's view of them."""
