"""Write plans out as a folder of C that drops into a firmware tree."""
