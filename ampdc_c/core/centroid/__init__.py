"""K-prototypes and encoded k-means."""
