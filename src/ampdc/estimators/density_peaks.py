"""The estimator of the default method."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
lazy import pandas as pd

from ampdc._typing import FloatArray, IndexArray
from ampdc.estimators._docstrings import expand_docstring
from ampdc.estimators.base import Clusterer, require_training_result
from ampdc.models.density_peaks import DensityPeaksModel, DensityPeaksParameters


@expand_docstring
class DensityPeaks(DensityPeaksParameters, Clusterer[DensityPeaksModel]):
    """Cluster a table with no parameter to tune, in time linear in its rows.

    The density peaks of a bounded sample initialize mixture models with diagonal, tied and full
    covariances, and density modes propose clusters of any other shape. One score chooses among
    them, and `structure_` says whether low density separates the result. Redundant columns count
    once, noise columns are left out, and missing cells are marginalized.

    A Dask DataFrame is read by partition, and every result that has a value for each row is lazy.

    Parameters
    ----------
    n_clusters : int or range, optional
        The number of clusters, or a range from which the method selects it. By default, any.
    sample_size : int, default 8192
        The maximum number of distinct rows to learn from. Time grows with its square.
    informative_missing : bool or list of columns, default False
        The columns whose missingness is itself a trait that may define a cluster; True for all.
    {table_parameters}
    {n_jobs}

    Attributes
    ----------
    {cluster_attributes}
    structure_ : str
        "separated", "overlapping" or "none": whether the clusters are real.
    feature_importances_ : ndarray of shape (n_columns,)
        How much each column tells about the clusters.
    candidates_ : DataFrame
        The selected number of clusters and its alternatives, with their scores.
    outlier_scores_, outliers_ : ndarray of shape (n_rows,)
        Each training row's `outlier_score`, and whether it is above 0.
    center_indices_ : ndarray of shape (n_clusters,)
        The index of each cluster's densest row.
    sample_indices_ : ndarray of shape (n_sampled,)
        The indices of the sampled rows; identical rows appear once.
    rho_, delta_, gamma_, parent_ : ndarray of shape (n_sampled,)
        The decision graph of the sampled rows.

    Examples
    --------
    >>> import numpy as np
    >>> import ampdc
    >>> rng = np.random.default_rng(0)
    >>> X = np.vstack([rng.normal(0, 1, (200, 2)), rng.normal(10, 1, (100, 2))])
    >>> model = ampdc.DensityPeaks().fit(X)
    >>> model.structure_, np.bincount(model.labels_)
    ('separated', array([200, 100]))
    """

    _model_type = DensityPeaksModel

    @property
    def structure_(self) -> str | None:
        """Whether the clusters are real.

        "separated": low density parts every pair of clusters. "overlapping": they are segments of
        a mass that may be one population. "none": there is one cluster. A model of format 1 has
        None, until `recut`.
        """
        return self.model_.structure

    @property
    def feature_importances_(self) -> FloatArray:
        """Each input column's mutual information with the clusters, as a fraction of the total.

        It is 0 for an unused, redundant or noise column, and for all columns with one cluster.
        """
        if (importances := self.model_.feature_importances) is None:
            raise AttributeError("A model of format 1 has no feature_importances_: call recut().")
        return importances

    @property
    def outlier_scores_(self) -> NDArray[np.float32]:
        """Each training row's `outlier_score`."""
        scores: NDArray[np.float32] | None = self.model_.outlier_scores
        return require_training_result(scores, "outlier_scores_", "outlier_score")

    @property
    def outliers_(self) -> NDArray[np.bool_]:
        """Which training rows fit no cluster."""
        outliers: NDArray[np.bool_] | None = self.model_.outliers
        return require_training_result(outliers, "outliers_", "outlier_score")

    @property
    def center_indices_(self) -> NDArray[np.int64]:
        """The index of each cluster's densest row."""
        return self.model_.summary.exemplar_rows

    @property
    def sample_indices_(self) -> NDArray[np.int64]:
        """The indices of the sampled rows, in ascending order."""
        return self.model_.decision_graph.rows

    @property
    def rho_(self) -> FloatArray:
        """Each sampled row's density."""
        return self.model_.decision_graph.rho

    @property
    def delta_(self) -> FloatArray:
        """Each sampled row's distance to its parent."""
        return self.model_.decision_graph.delta

    @property
    def gamma_(self) -> FloatArray:
        """The product of `rho_` and `delta_`, which is large at a density peak."""
        return self.rho_ * self.delta_

    @property
    def parent_(self) -> IndexArray:
        """Each sampled row's nearest denser row, as an index into the sample; -1 if none."""
        return self.model_.decision_graph.parents

    @property
    def candidates_(self) -> pd.DataFrame:
        """The best partition for each `n_clusters`, ranked by `score`; `recut` switches to any.

        A `score` above 0, the score of one cluster, is statistically supported. `overlap` is the
        relative density between the two least separated clusters: near 0 they are separated, and
        near 1 they are segments of one mass. `min_size` is the smallest cluster's estimated rows.
        `model` is "diagonal", "tied" or "full" for a mixture with that covariance, which is
        `compact`, or "modes" for non-convex clusters.
        """
        return pd.DataFrame(self.model_.candidates)

    def predict_proba(self, X: object) -> FloatArray:
        """Compute the probability that each row belongs to each cluster.

        Parameters
        ----------
        X : table
            Rows with the columns that the fit used.

        Returns
        -------
        ndarray of shape (n_rows, n_clusters)
            Probabilities that sum to 1 in each row.

        Examples
        --------
        >>> import numpy as np
        >>> import ampdc
        >>> X = np.random.default_rng(0).normal([[0]] * 200 + [[10]] * 100)
        >>> ampdc.DensityPeaks(2).fit(X).predict_proba([[0], [10]]).round(2)
        array([[1., 0.],
               [0., 1.]])
        """
        function = DensityPeaksModel.compute_probabilities
        probabilities: FloatArray = self.model_.map_rows(function, X, "probabilities")
        return probabilities

    def outlier_score(self, X: object) -> NDArray[np.float32]:
        """Compute how unusual each row is for its cluster.

        Parameters
        ----------
        X : table
            Rows with the columns that the fit used.

        Returns
        -------
        ndarray of shape (n_rows,)
            Scores; a row above 0 is an outlier. An ordinary row exceeds a score s with a
            probability of at most about 0.005 exp(-s).

        Examples
        --------
        >>> import numpy as np
        >>> import ampdc
        >>> X = np.random.default_rng(0).normal(size=(300, 2))
        >>> ampdc.DensityPeaks().fit(X).outlier_score([[0, 0], [20, 20]]) > 0
        array([False,  True])
        """
        function = DensityPeaksModel.compute_outlier_scores
        scores: NDArray[np.float32] = self.model_.map_rows(function, X, "outlier_score")
        return scores

    def recut(
        self,
        n_clusters: int | range | None = None,
        *,
        centers: ArrayLike | None = None,
        min_rho: float | None = None,
        min_delta: float | None = None,
    ) -> Self:
        """Select other clusters without fitting again.

        Pass one of `n_clusters`, `centers` and the thresholds, or nothing for the method's own
        choice. The densest row is always a center. A model that was loaded must have been saved
        with `include_rows=True`.

        Parameters
        ----------
        n_clusters : int or range, optional
            The number of clusters, or a range from which to select it.
        centers : array-like of int, optional
            The row indices of the centers, from `sample_indices_`.
        min_rho, min_delta : float, optional
            Thresholds that a center's `rho_` and `delta_` must exceed.

        Returns
        -------
        DensityPeaks
            A copy with the new clusters and generated names; this estimator is unchanged.

        Examples
        --------
        >>> import numpy as np
        >>> import ampdc
        >>> X = np.random.default_rng(0).normal(size=(300, 2))
        >>> ampdc.DensityPeaks().fit(X).recut(4).n_clusters_
        4
        """
        model = self.model_.recut(n_clusters, centers=centers, min_rho=min_rho, min_delta=min_delta)
        return self._copy_with_recut(model)
