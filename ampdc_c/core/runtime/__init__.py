"""Error state, memory, threads and sorting, which every stage uses."""
