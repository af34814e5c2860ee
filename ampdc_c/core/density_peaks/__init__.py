"""The DensityPeaks method."""
