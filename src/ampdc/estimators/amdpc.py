"""The estimator of Liu's adaptive density peaks for mixed data, and of classic density peaks."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ampdc._typing import FloatArray
from ampdc.estimators._docstrings import expand_docstring
from ampdc.estimators.base import Clusterer
from ampdc.models.amdpc import AMDPCModel, AMDPCParameters


@expand_docstring
class AMDPC(AMDPCParameters, Clusterer[AMDPCModel]):
    """Exact density-peak clustering as published, in time quadratic in the distinct rows.

    Parameters
    ----------
    n_clusters : int, optional
        The number of centers, which are the rows of largest `gamma_`. By default, three inflection
        points select them.
    n_neighbors : float or int, default 0.1
        K of the "knn" density: a float is a fraction of the rows, and an int is a count.
    density : {"knn", "gaussian", "cutoff"}, default "knn"
        The density of Liu's paper, or one of the two of Rodriguez and Laio.
    cutoff : float, optional
        The radius d_c of the "gaussian" and "cutoff" densities, and of the halo.
    cutoff_quantile : float, default 0.02
        If `cutoff` is None, d_c is this quantile of the pairwise distances.
    metric : {"mixed", "euclidean"}, default "mixed"
        The distance of Liu's paper, or the Euclidean distance in the table's own units.
    max_rows : int or None, default 500_000
        A table with more distinct rows raises an error. None removes the limit.
    {table_parameters}
    {n_jobs}

    Attributes
    ----------
    {cluster_attributes}
    rho_, delta_, gamma_, parent_ : ndarray of shape (n_rows,)
        The decision graph.
    center_indices_ : ndarray of shape (n_clusters,)
        The row index of each cluster's center.
    outliers_, halo_ : ndarray of shape (n_rows,)
        Which rows are outliers, and which are in their cluster's halo.
    n_neighbors_, cutoff_ : float or None
        K and d_c as used; None for the one that the density does not have.

    Examples
    --------
    >>> import ampdc
    >>> rows = [[21, "rent"], [23, "rent"], [24, "rent"], [60, "own"], [64, "own"]]
    >>> model = ampdc.AMDPC(2).fit(rows)
    >>> model.labels_
    array([0, 0, 0, 1, 1])
    """

    _model_type = AMDPCModel

    @property
    def rho_(self) -> FloatArray:
        """Each row's density."""
        return self.model_.rho

    @property
    def delta_(self) -> FloatArray:
        """Each row's distance to its parent."""
        return self.model_.delta

    @property
    def gamma_(self) -> FloatArray:
        """The product of `rho_` and `delta_`, which is large at a center."""
        return self.rho_ * self.delta_

    @property
    def parent_(self) -> NDArray[np.int64]:
        """The index of each row's nearest denser row; -1 for the densest."""
        return self.model_.parent_rows

    @property
    def center_indices_(self) -> NDArray[np.int64]:
        """The row index of each cluster's center."""
        graph = self.model_.decision_graph
        return graph.rows[graph.centers]

    @property
    def outliers_(self) -> NDArray[np.bool_]:
        """Which rows have a large `delta_` and a low `rho_`."""
        return self.model_.outliers

    @property
    def halo_(self) -> NDArray[np.bool_]:
        """Which rows are less dense than their cluster's border; computed on first use."""
        return self.model_.halo

    @property
    def n_neighbors_(self) -> float | None:
        """K as used, or None unless `density` is "knn"."""
        return self.model_.compiled.n_neighbors or None

    @property
    def cutoff_(self) -> float | None:
        """The radius d_c as used, or None if `density` is "knn"."""
        return self.model_.compiled.cutoff or None

    def recut(
        self,
        n_clusters: int | None = None,
        *,
        centers: ArrayLike | None = None,
        min_rho: float | None = None,
        min_delta: float | None = None,
    ) -> Self:
        """Select other centers in the same decision graph.

        Pass one of `n_clusters`, `centers` and the thresholds, or nothing for the inflection rule.
        The densest row is always a center, since it has no parent.

        Parameters
        ----------
        n_clusters : int, optional
            The number of clusters.
        centers : array-like of int, optional
            The row indices of the centers.
        min_rho, min_delta : float, optional
            Thresholds that a center's `rho_` and `delta_` must exceed.

        Returns
        -------
        AMDPC
            A copy with the new clusters and generated names; this estimator is unchanged.

        Examples
        --------
        >>> import ampdc
        >>> rows = [[21, "rent"], [23, "rent"], [24, "rent"], [60, "own"], [64, "own"]]
        >>> ampdc.AMDPC(1).fit(rows).recut(2).labels_
        array([0, 0, 0, 1, 1])
        """
        model = self.model_.recut(n_clusters, centers=centers, min_rho=min_rho, min_delta=min_delta)
        return self._copy_with_recut(model)
