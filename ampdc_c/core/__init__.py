"""The stages of the core. They are linked into the bindings and libampdc, never imported."""
