"""Further file formats, pictures and reports."""
