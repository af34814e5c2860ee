"""Column type inference."""
