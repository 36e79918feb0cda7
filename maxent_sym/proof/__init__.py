"""Terms, rules, lemmas and counterexamples. Nothing here knows of entropy."""
