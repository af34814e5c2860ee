"""The estimator of Huang's k-prototypes."""

from ampdc.estimators._docstrings import expand_docstring
from ampdc.estimators.centroid import CentroidClusterer
from ampdc.models.kprototypes import KPrototypesModel, KPrototypesParameters


@expand_docstring
class KPrototypes(KPrototypesParameters, CentroidClusterer[KPrototypesModel]):
    """Cluster around prototypes of means and modes.

    A row's cost is its squared distance over the numeric columns, plus `gamma` for each category
    that differs. With no numeric column this is k-modes, and with no categorical one, k-means.

    Parameters
    ----------
    {centroid_parameters}
    gamma : float, optional
        The cost of a differing category. By default, half the mean standard deviation of the
        scaled numeric columns, or 1 if there is none.
    scale : bool, default True
        Scale each numeric column by its range. If False, the columns keep their units.
    {table_parameters}
    {n_jobs}

    Attributes
    ----------
    {cluster_attributes}
    {centroid_attributes}
    cluster_centers_ : ndarray of shape (n_clusters, n_used_columns)
        The prototypes with scaled numbers, and each mode as its index among the levels.
    cost_ : float
        The total cost of the training rows.
    gamma_ : float
        `gamma` as used.

    Examples
    --------
    >>> import pandas as pd
    >>> import ampdc
    >>> df = pd.DataFrame({"age": [21, 23, 25, 60, 64], "home": ["rent"] * 3 + ["own"] * 2})
    >>> ampdc.KPrototypes(2).fit(df).centers_.sort_values("age").to_dict("records")
    [{'age': 23, 'home': 'rent'}, {'age': 62, 'home': 'own'}]
    """

    _model_type = KPrototypesModel

    @property
    def cost_(self) -> float:
        """The total cost of the training rows."""
        return self.model_.compiled.cost

    @property
    def gamma_(self) -> float:
        """`gamma` as used."""
        return self.model_.compiled.gamma
