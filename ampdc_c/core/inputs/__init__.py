"""The input columns of an exported model, for callers that have no Python schema."""
