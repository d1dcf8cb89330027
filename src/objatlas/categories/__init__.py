"""Finding categories, duplicates and outliers among vectors."""
