"""The estimator of McCaffrey's k-means on an encoding of mixed columns."""

from typing import Self

from ampdc.estimators._docstrings import expand_docstring
from ampdc.estimators.centroid import CentroidClusterer
from ampdc.estimators.mixed_encoder import MixedEncoder
from ampdc.models.encoded_kmeans import EncodedKMeansModel, EncodedKMeansParameters
from ampdc.models.parameters import TableParameters, get_parameter_values


@expand_docstring
class EncodedKMeans(EncodedKMeansParameters, CentroidClusterer[EncodedKMeansModel]):
    """Run k-means on the matrix of `MixedEncoder`, without building that matrix.

    Parameters
    ----------
    {centroid_parameters}
    metric : {"euclidean", "manhattan"}, default "euclidean"
        The distance by which a row is assigned to a mean.
    binary : {"single", "nominal"}, default "single"
        Encode a column of two levels as one matrix column, or one-hot like any other category.
    {table_parameters}
    {n_jobs}

    Attributes
    ----------
    {cluster_attributes}
    {centroid_attributes}
    cluster_centers_ : ndarray of shape (n_clusters, n_encoded_columns)
        The means of the encoded rows.
    inertia_ : float
        The within-cluster sum of squares, under either metric.
    encoder_ : MixedEncoder
        The fitted encoder, which names the columns of `cluster_centers_`.

    Examples
    --------
    >>> import pandas as pd
    >>> import ampdc
    >>> df = pd.DataFrame({"age": [21, 23, 25, 60, 64], "home": ["rent"] * 3 + ["own"] * 2})
    >>> model = ampdc.EncodedKMeans(2).fit(df)
    >>> model.encoder_.get_feature_names_out().tolist(), model.cluster_centers_.shape
    (['age', 'home_rent'], (2, 2))
    """

    _model_type = EncodedKMeansModel

    def _set_model(self, model: EncodedKMeansModel) -> Self:
        table_parameters = get_parameter_values(model.parameters, TableParameters)
        self.encoder_ = MixedEncoder(binary=model.parameters.binary, **table_parameters)
        self.encoder_._set_encoding(model.encoding)
        return super()._set_model(model)

    @property
    def inertia_(self) -> float:
        """The within-cluster sum of squares, under either metric."""
        return self.model_.compiled.cost
