"""Pictures of results, drawn from arrays."""
