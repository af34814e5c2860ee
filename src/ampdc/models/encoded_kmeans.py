"""The model of McCaffrey's k-means on an encoding of mixed columns."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from ampdc._typing import FloatArray
from ampdc._validation import validate_choice
from ampdc.models.centroid import CentroidClusterModel, CentroidParameters
from ampdc.models.mixed_encoding import BinaryEncoding, CategoricalBlock, MixedEncoding
from ampdc.table import Schema
from ampdc_c import CentroidTrainer, Columns


@dataclass(eq=False, repr=False, kw_only=True)
class EncodedKMeansParameters(CentroidParameters):
    """The parameters of `ampdc.EncodedKMeans`."""

    metric: Literal["euclidean", "manhattan"] = "euclidean"
    binary: BinaryEncoding = "single"


class EncodedKMeansModel(CentroidClusterModel):
    """Means of the matrix of a `MixedEncoding`, computed without building that matrix."""

    method = "EncodedKMeans"
    parameters_type = EncodedKMeansParameters
    parameters: EncodedKMeansParameters

    @classmethod
    def _make_trainer(
        cls, schema: Schema, columns: Columns, parameters: EncodedKMeansParameters, n_threads: int
    ) -> CentroidTrainer:
        metric = validate_choice("metric", parameters.metric, ("euclidean", "manhattan"))
        blocks = CategoricalBlock.make_all(schema, parameters.binary)
        return CentroidTrainer(
            columns,
            "means" if metric == "euclidean" else "manhattan",
            spans=[len(c.levels) + 1 if c.levels else 0 for c in schema.numeric_columns],
            mismatch=[block.differing_cell_count * block.base_value**2 for block in blocks],
            steps=[block.differing_cell_count * block.base_value for block in blocks],
            n_threads=n_threads,
        )

    @property
    def _is_cost_a_distance(self) -> bool:
        return self.parameters.metric == "manhattan"

    @cached_property
    def encoding(self) -> MixedEncoding:
        """The encoding in which the centers are means."""
        table_means = self.compute_means()[:, -1]
        return MixedEncoding(self.schema, self.parameters.binary, self.bounds, table_means)

    def compute_encoded_centers(self) -> FloatArray:
        means, fractions = self.compute_means()[:, :-1], self.compute_level_fractions()
        return self.encoding.encode_means(self.n_clusters, means, fractions)
