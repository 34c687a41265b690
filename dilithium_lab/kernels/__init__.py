"""The steps that a device runs, and their storage formats. Most have a C twin of the same name.

The modules are `formats`, `hashing`, `sampling`, `arithmetic`, `products` and `rounding`.
"""
