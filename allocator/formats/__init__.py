"""The files of a plan: lifetimes.csv, plan.json and arena.h."""
