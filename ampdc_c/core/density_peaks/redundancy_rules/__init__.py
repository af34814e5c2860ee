"""The rules by which `find_redundancy` recognizes redundant columns."""
