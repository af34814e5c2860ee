"""Per-cluster statistics and silhouettes."""
