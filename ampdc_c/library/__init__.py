"""The functions of ampdc.h, over the core. They are linked into libampdc and never imported."""
