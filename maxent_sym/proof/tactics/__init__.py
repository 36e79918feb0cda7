"""The search for a proof. Nothing here is trusted: it only chooses which rules of the kernel to call."""
