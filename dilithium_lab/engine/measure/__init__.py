"""Run built code on an emulated core: check each result against the oracle, and report costs."""
