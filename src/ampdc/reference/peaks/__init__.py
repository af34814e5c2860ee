"""DensityPeaks, stage by stage, with the module and function names of the compiled core."""

from ampdc.reference.peaks.candidate_model import PeaksOptions
from ampdc.reference.peaks.peaks_fit import DensityPeaks, cut_density_peaks, fit_density_peaks
from ampdc.reference.peaks.sampling import Table

__all__ = ["DensityPeaks", "PeaksOptions", "Table", "cut_density_peaks", "fit_density_peaks"]
