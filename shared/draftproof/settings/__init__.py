"""A site's settings, of which `aiDecisions` holds the opt-in, the pilot and the kill switch."""
