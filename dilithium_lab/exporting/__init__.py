"""Write plans out as a folder of C that drops into a firmware tree."""

from dilithium_lab.exporting.folder import Export, export

__all__ = ["Export", "export"]
