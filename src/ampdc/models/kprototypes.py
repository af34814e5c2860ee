"""The model of Huang's k-prototypes."""

from dataclasses import dataclass

import numpy as np

from ampdc._columns import group_core_indices
from ampdc._typing import FloatArray
from ampdc._validation import validate_choice, validate_real
from ampdc.models.centroid import CentroidClusterModel, CentroidParameters
from ampdc.models.mixed_encoding import scale_min_max
from ampdc.table import Schema
from ampdc_c import CentroidTrainer, Columns


@dataclass(eq=False, repr=False, kw_only=True)
class KPrototypesParameters(CentroidParameters):
    """The parameters of `ampdc.KPrototypes`."""

    gamma: float | None = None
    scale: bool = True


class KPrototypesModel(CentroidClusterModel):
    """Prototypes of means and modes."""

    method = "KPrototypes"
    parameters_type = KPrototypesParameters
    parameters: KPrototypesParameters

    @classmethod
    def _make_trainer(
        cls, schema: Schema, columns: Columns, parameters: KPrototypesParameters, n_threads: int
    ) -> CentroidTrainer:
        return CentroidTrainer(
            columns,
            "modes",
            spans=0 if validate_choice("scale", parameters.scale, (True, False)) else 1,
            gamma=None if parameters.gamma is None else validate_real("gamma", parameters.gamma),
            n_threads=n_threads,
        )

    def compute_encoded_centers(self) -> FloatArray:
        means = self.compute_means()[:, :-1]
        if self.parameters.scale:
            means = scale_min_max(means, *self.bounds[:, :, None])
        values = np.vstack([means, *self.compute_modes()])
        order = [index for _, indices in group_core_indices(self.schema) for index in indices]
        return values[order].T
