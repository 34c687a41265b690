"""The schedule language: record a program, find its lifetimes, and run it inside its arena."""
