"""The fitted attributes that k-prototypes and encoded k-means share."""

lazy import pandas as pd

from ampdc._typing import FloatArray
from ampdc.estimators.base import Clusterer
from ampdc.estimators.frames import decode_frame
from ampdc.models.centroid import CentroidClusterModel


class CentroidClusterer[Model: CentroidClusterModel](Clusterer[Model]):
    """An estimator that assigns each row to the nearest center."""

    @property
    def n_iter_(self) -> int:
        """The number of iterations of the best initialization."""
        return self.model_.compiled.n_iterations

    @property
    def centers_(self) -> pd.DataFrame:
        """A row for each cluster, in the table's own columns and units: means and modes."""
        model = self.model_
        values = [*model.compute_means()[:, :-1], *model.compute_modes()]
        return decode_frame(model.schema, values).rename_axis("cluster")

    @property
    def cluster_centers_(self) -> FloatArray:
        """A row for each cluster, in the method's encoding."""
        return self.model_.compute_encoded_centers()

    @property
    def elbow_(self) -> pd.Series[float]:
        """The cost at each number of clusters that was tried."""
        costs = self.model_.elbow_costs
        if not costs:
            raise AttributeError("elbow_ needs a fit with n_clusters=None or a range.")
        return pd.Series(costs, name="cost").rename_axis("n_clusters")
