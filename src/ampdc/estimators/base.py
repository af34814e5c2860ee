"""The base classes of the estimators."""

import copy
from collections.abc import Iterable, Mapping
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import (
    BaseEstimator,
    ClassNamePrefixFeaturesOutMixin,
    ClusterMixin,
    TransformerMixin,
)
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted
lazy import pandas as pd

from ampdc._typing import FilePath, FloatArray, LabelArray
from ampdc.explain.description import Description
from ampdc.models import ClusterModel, DriftReport
from ampdc.models.parameters import get_parameter_values
from ampdc.table import Schema


class TableEstimator(BaseEstimator):
    """An estimator that infers a schema from its training table."""

    schema_: Schema

    def _set_schema(self, schema: Schema) -> None:
        self.schema_ = schema
        self.n_features_in_ = len(schema.columns)
        if schema.has_names:
            self.feature_names_in_ = np.array([column.name for column in schema.columns], object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _check_is_fitted(self) -> None:
        if "schema_" not in vars(self):  # `check_is_fitted` is slow beside a one-row prediction.
            check_is_fitted(self, "schema_")

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.categorical = tags.input_tags.string = True
        return tags


def require_training_result[Result](value: Result | None, name: str, method: str) -> Result:
    """Return the fitted attribute `name`, which has a value for each training row, if it exists."""
    if value is None:
        raise AttributeError(f"{name} is not saved with a model; call {method}(X) to compute it.")
    return value


class Clusterer[Model: ClusterModel](
    ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, TableEstimator
):
    """A clustering estimator. A subclass inherits `__init__` from its method's parameters."""

    _model_type: ClassVar[type[ClusterModel]]
    _fitted_model: Model
    n_clusters: Any
    n_jobs: int | None

    @property
    def model_(self) -> Model:
        """The fitted model that this estimator wraps."""
        self._check_is_fitted()
        model = self._fitted_model.with_n_jobs(self.n_jobs)  # `set_params` may follow `fit`.
        self._fitted_model = model
        return model

    def _set_model(self, model: Model) -> Self:
        self._fitted_model = model
        self.n_clusters_ = model.n_clusters
        self._set_schema(model.schema)
        return self

    def _copy_with_model(self, model: Model) -> Self:
        return copy.copy(self)._set_model(model)

    def _copy_with_recut(self, model: Model) -> Self:
        other = self._copy_with_model(model)
        other.n_clusters = model.parameters.n_clusters
        return other

    @classmethod
    def _from_model(cls, model: Model) -> Self:
        return cls(**get_parameter_values(model.parameters, model.parameters_type))._set_model(
            model
        )

    @property
    def labels_(self) -> LabelArray:
        """Each training row's cluster."""
        return require_training_result(self.model_.labels, "labels_", "predict")

    @property
    def cluster_names_(self) -> list[str]:
        """The name of each cluster, by label: generated, or set by `rename_clusters`."""
        return list(self.model_.cluster_names)

    def fit(self, X: object, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Cluster the rows of a table.

        Parameters
        ----------
        X : table
            A pandas, polars or Arrow table, a NumPy array or a list of rows. `DensityPeaks` also
            accepts a Dask DataFrame.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            A weight of w counts as w copies of the row.

        Returns
        -------
        self
            The fitted estimator.

        Examples
        --------
        >>> import ampdc
        >>> rows = [[21, "rent"], [23, "rent"], [25, "rent"], [60, "own"], [64, "own"]]
        >>> ampdc.KPrototypes(2).fit(rows).n_clusters_
        2
        """
        parameters_type = self._model_type.parameters_type
        parameters = parameters_type(**get_parameter_values(self, parameters_type))
        model: Any = self._model_type.fit(X, parameters, sample_weight)
        return self._set_model(model)

    def predict(self, X: object) -> LabelArray:
        """Assign each row to a cluster.

        Parameters
        ----------
        X : table
            Rows with the columns that the fit used, matched by name. Missing values and unseen
            levels are accepted; a warning is logged if a whole column consists of them.

        Returns
        -------
        ndarray of shape (n_rows,)
            Each row's label.

        Examples
        --------
        >>> import ampdc
        >>> rows = [[21, "rent"], [23, "rent"], [25, "rent"], [60, "own"], [64, "own"]]
        >>> model = ampdc.DensityPeaks(2).fit(rows)
        >>> model.predict([[22, "rent"], [70, None]])
        array([0, 1])
        """
        labels: LabelArray = self.model_.predict(X)
        return labels

    @property
    def _n_features_out(self) -> int:
        return self.n_clusters_

    def transform(self, X: object) -> FloatArray:
        """Compute each row's distance to each cluster.

        For the centroid methods and `AMDPC`, this is the method's own distance to the cluster's
        center. For `DensityPeaks`, it is derived from the row's likelihood in the cluster.

        Parameters
        ----------
        X : table
            Rows with the columns that the fit used.

        Returns
        -------
        ndarray of shape (n_rows, n_clusters)
            Non-negative distances, with a column for each label.

        Examples
        --------
        >>> import ampdc
        >>> model = ampdc.KPrototypes(2, init=[[0], [10]]).fit([[0], [2], [8], [10]])
        >>> model.transform([[3]]).round(3)
        array([[0.2, 0.6]])
        """
        model = self.model_
        distances: FloatArray = model.map_rows(type(model).compute_distances, X, "distances")
        return distances

    def score(self, X: object, y: object = None, sample_weight: ArrayLike | None = None) -> float:
        """Measure how well the clusters fit some rows; higher is better.

        The score is the mean simplified silhouette, (b - a) / max(a, b), where a is a row's
        distance to its own cluster and b that to the nearest other, as `transform` gives them.
        Unlike a cost, it does not improve with every added cluster, so it can select `n_clusters`.

        Parameters
        ----------
        X : table
            Rows with the columns that the fit used.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            A weight of w counts as w copies of the row.

        Returns
        -------
        float
            From -1 to 1; 0 for a model of one cluster.

        Examples
        --------
        >>> import ampdc
        >>> model = ampdc.KPrototypes(2).fit([[0], [2], [8], [10]])
        >>> round(model.score([[3]]), 3)
        0.667
        """
        return self.model_.compute_score(self.model_.encode(X, sample_weight))

    def explain_rows(self, X: object, top: int = 3) -> pd.DataFrame:
        """List the cells that make each row unusual for its cluster.

        Parameters
        ----------
        X : table
            Rows with the columns that the fit used.
        top : int, default 3
            The number of cells to list for each row.

        Returns
        -------
        DataFrame
            For each row, its `top` cells from the strongest: `row` (the index in `X`, from 0),
            `column`, `value`, `typical_value` (the cluster's median or mode) and `contribution`.
            The contributions of all of a row's cells sum to its distance from its cluster.

        Examples
        --------
        >>> import pandas as pd
        >>> import ampdc
        >>> df = pd.DataFrame({"age": [21, 23, 25, 60, 64], "home": ["rent"] * 3 + ["own"] * 2})
        >>> row = pd.DataFrame({"age": [24], "home": ["hotel"]})
        >>> ampdc.KPrototypes(2).fit(df).explain_rows(row, top=1).iloc[0, :4].tolist()
        [np.int64(0), 'home', 'hotel', 'rent']
        """
        return self.model_.explain_rows(X, top)

    def measure_drift(self, X: object, sample_weight: ArrayLike | None = None) -> DriftReport:
        """Test whether new rows differ from the training table.

        The tests cover the cluster shares, the outlier rate, and each used column's distribution,
        missing rate and unseen levels. They use aggregates that a model file keeps.

        Parameters
        ----------
        X : table
            Rows with the columns that the fit used.
        sample_weight : array-like of shape (n_rows,), optional
            A weight of w counts as w copies of the row.

        Returns
        -------
        DriftReport
            The verdict in `has_drift`, and the result for each column in `to_frame()`.

        Examples
        --------
        >>> import pandas as pd
        >>> import ampdc
        >>> df = pd.DataFrame({"age": [21, 23, 60, 64] * 50, "rooms": [1, 2, 3, 5] * 50})
        >>> model = ampdc.KPrototypes(2).fit(df)
        >>> model.measure_drift(df)
        No drift in 200 rows.
        >>> print(model.measure_drift(df.assign(rooms=None)))
        Drift in 200 rows:
          ...
          rooms: missing values: 0.0% in training, 100.0% now
        """
        return self.model_.measure_drift(X, sample_weight)

    def describe(self, top: int | None = 5) -> Description:
        """Describe each cluster by its size, an exemplar row and its distinctive columns.

        Parameters
        ----------
        top : int or None, default 5
            The maximum number of columns for each cluster. None lists every column.

        Returns
        -------
        Description
            A sequence of clusters that prints as text, with `to_frame` and `to_dict`.

        Examples
        --------
        >>> import ampdc
        >>> rows = [[21, "rent"], [23, "rent"], [25, "rent"], [60, "own"], [64, "own"]]
        >>> [cluster.size for cluster in ampdc.DensityPeaks(2).fit(rows).describe()]
        [3, 2]
        """
        return self.model_.describe(top)

    def compare_outcomes(
        self, X: object, outcomes: Iterable[str | int] | str, sample_weight: ArrayLike | None = None
    ) -> pd.DataFrame:
        """Compare columns that were not clustered on across the clusters.

        Parameters
        ----------
        X : table
            Rows with the columns that the fit used, and the outcome columns.
        outcomes : list of str or int
            The names or indices of the outcome columns.
        sample_weight : array-like of shape (n_rows,), optional
            Integer weights count as copies of a row. Others are sampling weights.

        Returns
        -------
        DataFrame
            A row for each outcome, cluster and, for a category, level: `outcome`, `cluster`,
            `level`, `mean` (a rate for a level), its 95% interval `ci_low` to `ci_high`,
            `table_mean` and `effect_size`.

        Examples
        --------
        >>> import pandas as pd
        >>> import ampdc
        >>> df = pd.DataFrame({"age": [21, 23, 25, 60, 64], "spend": [9.5, 20, 30.5, 70, 90]})
        >>> model = ampdc.KPrototypes(2, ignore=["spend"]).fit(df)
        >>> sorted(model.compare_outcomes(df, ["spend"])["mean"])
        [20.0, 80.0]
        """
        return self.model_.compare_outcomes(X, outcomes, sample_weight).to_frame()

    def extract_rules(self, X: object, sample_weight: ArrayLike | None = None) -> pd.DataFrame:
        """Approximate each cluster by a few conditions in the table's own units.

        Parameters
        ----------
        X : table
            Rows with the columns that the fit used, on which the rules are found and measured.
        sample_weight : array-like of shape (n_rows,), optional
            A weight of w counts as w copies of the row.

        Returns
        -------
        DataFrame
            A row for each cluster: `cluster`, `rule`, `precision` and `recall`.

        Examples
        --------
        >>> import pandas as pd
        >>> import ampdc
        >>> df = pd.DataFrame({"age": [21, 23, 25, 60, 64] * 10})
        >>> ampdc.KPrototypes(2).fit(df).extract_rules(df)["precision"].tolist()
        [1.0, 1.0]
        """
        return self.model_.extract_rules(X, sample_weight).to_frame()

    def rename_clusters(self, mapping: Mapping[int, str]) -> Self:
        """Give clusters your own names, which descriptions, reports and model files then use.

        Parameters
        ----------
        mapping : dict of int to str
            A distinct name for each label to rename. Other clusters keep their names.

        Returns
        -------
        estimator
            A renamed copy; this estimator is unchanged.

        Examples
        --------
        >>> import ampdc
        >>> rows = [[21, "rent"], [23, "rent"], [25, "rent"], [60, "own"], [64, "own"]]
        >>> model = ampdc.DensityPeaks(2).fit(rows)
        >>> model.rename_clusters({0: "Tenants", 1: "Owners"}).cluster_names_
        ['Tenants', 'Owners']
        """
        return self._copy_with_model(self.model_.rename_clusters(mapping))

    def align_labels(self, previous: Clusterer[Any], X: object) -> Self:
        """Renumber and rename the clusters to match those of an earlier model.

        Clusters are paired so that as many rows of `X` as possible keep their label. Labels remain
        0 to `n_clusters_ - 1`, so a cluster whose partner's label is larger takes an unused one.
        A cluster takes its partner's name if they share at least half of the rows of either.

        Parameters
        ----------
        previous : estimator
            A fitted estimator of any method and number of clusters.
        X : table
            Rows with the columns that both models use.

        Returns
        -------
        estimator
            An aligned copy; this estimator is unchanged.

        Examples
        --------
        >>> import ampdc
        >>> rows = [[21, "rent"], [23, "rent"], [25, "rent"], [60, "own"], [64, "own"]]
        >>> previous = ampdc.DensityPeaks(2).fit(rows)
        >>> refit = ampdc.DensityPeaks(2).fit(rows + [[58, "own"], [67, "own"]])
        >>> refit.predict(rows), refit.align_labels(previous, rows).predict(rows)
        (array([1, 1, 1, 0, 0]), array([0, 0, 0, 1, 1]))
        """
        return self._copy_with_model(self.model_.align_labels(previous, X))

    def save(self, path: FilePath, include_rows: bool = False) -> None:
        """Write the fitted model to a file that `ampdc.load` reads.

        Parameters
        ----------
        path : str or path-like
            The file to create, or to replace atomically.
        include_rows : bool, default False
            Also write the training rows that the model holds: each cluster's exemplar, and the
            sample that `DensityPeaks.recut` needs. `AMDPC` consists of its rows and requires True.

        Examples
        --------
        >>> import ampdc
        >>> rows = [[21, "rent"], [23, "rent"], [25, "rent"], [60, "own"], [64, "own"]]
        >>> ampdc.DensityPeaks(2).fit(rows).save("model.ampdc")
        >>> ampdc.load("model.ampdc").predict([[62, "own"]])
        array([1])
        """
        self.model_.save(path, include_rows)

    def export_sql(self, table: str, dialect: str = "postgres", include_rows: bool = False) -> str:
        """Return a query that computes the labels of `predict` in a database.

        It needs the extra `sql`. `AMDPC` has no SQL form and raises ValueError.

        Parameters
        ----------
        table : str
            The table or view that has the used columns, such as "customers" or "shop.customers".
        dialect : {"postgres", "sqlite", "duckdb", "bigquery", "snowflake", "spark"}
            The engine. Queries for the last three are tested only by parsing them.
        include_rows : bool, default False
            Permit a cluster of one row, whose center in the query is that training row.

        Returns
        -------
        str
            One SELECT that returns the table's columns and `cluster`.

        Examples
        --------
        >>> import sqlite3
        >>> import pandas as pd
        >>> import ampdc
        >>> df = pd.DataFrame({"age": [21, 23, 25, 60, 64], "home": ["rent"] * 3 + ["own"] * 2})
        >>> query = ampdc.KPrototypes(2).fit(df).export_sql("people", "sqlite")
        >>> connection = sqlite3.connect(":memory:")
        >>> _ = df.to_sql("people", connection, index=False)
        >>> connection.execute(query).fetchall()[-1]
        (64, 'own', 1)
        >>> connection.close()
        """
        return self.model_.export_sql(table, dialect, include_rows)
