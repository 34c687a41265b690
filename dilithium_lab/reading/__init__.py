"""Bytes and keys in the forms in which people have them."""

from dilithium_lab.reading.doubts import InputWarning
from dilithium_lab.reading.keys import Key, read_key
from dilithium_lab.reading.octets import parse_bytes, read_bytes

__all__ = ["InputWarning", "Key", "parse_bytes", "read_bytes", "read_key"]
