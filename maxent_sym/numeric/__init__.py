"""The search. Nothing here needs to be trusted: it only proposes."""
