"""File formats: from bytes to raw cells."""
