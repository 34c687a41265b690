"""Plan where variables live in one block of memory, from their lifetimes."""
