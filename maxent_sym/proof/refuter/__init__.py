"""The search for counterexamples. It shares no algebra with the prover, so each checks the other."""
