from ampdc_c.core.density_peaks.peaks_fit cimport DensityPeaks
from ampdc_c.core.serialization.archive cimport ModelArchive


cdef extern void serialize_density_peaks(ModelArchive* archive, DensityPeaks* model) noexcept nogil
