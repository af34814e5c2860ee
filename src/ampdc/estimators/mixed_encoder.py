"""McCaffrey's encoding as a scikit-learn transformer."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn import get_config
from sklearn.base import TransformerMixin
from sklearn.utils.validation import check_array
lazy import pandas as pd

from ampdc._columns import encode_rows, encode_training_rows
from ampdc._typing import ColumnLevels
from ampdc.estimators._docstrings import expand_docstring
from ampdc.estimators.base import TableEstimator
from ampdc.estimators.frames import decode_frame
from ampdc.exceptions import Argument, ParameterError
from ampdc.models.mixed_encoding import BinaryEncoding, MixedEncoding
from ampdc.models.parameters import TableParameters, get_parameter_values
from ampdc.table import Schema
from ampdc.table.column import CODED_KINDS
from ampdc.table.levels import to_level


@expand_docstring
@dataclass(eq=False, repr=False, kw_only=True)
class MixedEncoder(TableParameters, TransformerMixin, TableEstimator):
    """Encode a mixed table as a matrix of numbers from 0 to 1.

    A number is scaled by its range. An ordinal of n levels becomes 1/(n+1), 2/(n+1) and so on. A
    category of n levels becomes n columns, with 1/n at the row's level; one of two levels becomes
    one column of 0 or 0.5. A missing number becomes the mean, and a missing category is a level.
    Each column is multiplied by the square root of its weight.

    Parameters
    ----------
    binary : {"single", "nominal"}, default "single"
        Encode a column of two levels as one matrix column, or one-hot like any other category.
    level_order : dict, optional
        The levels of a categorical column in the order of their matrix columns; sorted by default.
    sparse_output : bool, default False
        Return CSR output, as the matrix or array that scikit-learn's `sparse_interface` selects.
    {table_parameters}

    Attributes
    ----------
    schema_ : Schema
        The kind of each column, with the reason for it.

    Examples
    --------
    >>> import ampdc
    >>> ampdc.MixedEncoder().fit_transform([[20, "rent"], [30, "rent"], [60, "own"]])
    array([[0.  , 0.5 ],
           [0.25, 0.5 ],
           [1.  , 0.  ]])
    """

    binary: BinaryEncoding = "single"
    level_order: ColumnLevels = None
    sparse_output: bool = False

    def fit(self, X: object, y: object = None, sample_weight: ArrayLike | None = None) -> Self:
        """Learn the kinds, levels, ranges and means of a table's columns.

        Parameters
        ----------
        X : table
            A pandas, polars or Arrow table, a NumPy array or a list of rows.
        y : None
            Ignored.
        sample_weight : array-like of shape (n_rows,), optional
            A weight of w counts as w copies of the row.

        Returns
        -------
        self
            The fitted encoder.

        Examples
        --------
        >>> import ampdc
        >>> ampdc.MixedEncoder().fit([[20, "rent"], [60, "own"]]).n_features_in_
        2
        """
        options = get_parameter_values(self, TableParameters)
        schema, columns = encode_training_rows(X, sample_weight, numeric_options=True, **options)
        self._set_encoding(MixedEncoding.fit(self._reorder_levels(schema), columns, self.binary))
        return self

    def _reorder_levels(self, schema: Schema) -> Schema:
        argument, columns = Argument("level_order"), {c.name: c for c in schema.columns}
        for name, levels in (self.level_order or {}).items():
            column = columns.get(name)
            if column is None or column.kind not in CODED_KINDS:
                raise ParameterError(t"{argument} has {name!r}, which is not a categorical column.")
            order = [column.level_index.get_code(to_level(level)) for level in levels]
            if sorted(order) != list(range(len(column.levels))):
                raise ParameterError(t"{argument} must list each level of {name!r} once.")
            columns[name] = replace(column, levels=tuple(column.levels[code] for code in order))
        return replace(schema, columns=tuple(columns.values()))

    def _set_encoding(self, encoding: MixedEncoding) -> None:
        self._encoding = encoding
        self._set_schema(encoding.schema)

    def transform(self, X: object) -> Any:
        """Encode rows.

        Parameters
        ----------
        X : table
            Rows with the columns that the fit used. An unseen level becomes zeros, or 0.25 in a
            column of 0 or 0.5.

        Returns
        -------
        ndarray or sparse matrix of shape (n_rows, n_encoded_columns)
            The encoded rows.

        Examples
        --------
        >>> import ampdc
        >>> encoder = ampdc.MixedEncoder().fit([[20, "rent"], [30, "rent"], [60, "own"]])
        >>> encoder.transform([[40, "hotel"]])
        array([[0.5 , 0.25]])
        """
        self._check_is_fitted()
        columns = encode_rows(self.schema_, X)
        if not self.sparse_output:
            return self._encoding.encode_dense(columns)
        is_array = get_config()["sparse_interface"] == "sparray"
        csr_type = sparse.csr_array if is_array else sparse.csr_matrix
        shape = columns.n_rows, self._encoding.width
        return csr_type(self._encoding.encode_sparse(columns), shape)

    def inverse_transform(self, X: Any) -> pd.DataFrame:
        """Decode encoded rows, or means of them.

        Parameters
        ----------
        X : array-like or sparse matrix of shape (n_rows, n_encoded_columns)
            Encoded rows.

        Returns
        -------
        DataFrame
            The columns that the fit used, in their own units and levels.

        Examples
        --------
        >>> import ampdc
        >>> encoder = ampdc.MixedEncoder().fit([[20, "rent"], [30, "rent"], [60, "own"]])
        >>> encoder.inverse_transform([[0.5, 0.4]]).to_numpy().tolist()
        [[40, 'rent']]
        """
        self._check_is_fitted()
        matrix = check_array(X, accept_sparse="csc", dtype=np.float64, ensure_min_samples=0)
        if matrix.shape[1] != (width := self._encoding.width):
            raise ValueError(f"X has {matrix.shape[1]} columns, but the encoding has {width}.")
        return decode_frame(self.schema_, self._encoding.decode(matrix))

    def get_feature_names_out(self, input_features: ArrayLike | None = None) -> NDArray[np.object_]:
        """Name the encoded columns.

        Parameters
        ----------
        input_features : array-like of str, optional
            The names of the input columns, if the fit had none.

        Returns
        -------
        ndarray of str
            A numeric column's own name; `name_level` for a level, and `name_None` for missing.

        Examples
        --------
        >>> import ampdc
        >>> encoder = ampdc.MixedEncoder().fit([[20, "rent"], [30, "rent"], [60, "own"]])
        >>> encoder.get_feature_names_out(["age", "home"]).tolist()
        ['age', 'home_rent']
        """
        self._check_is_fitted()
        input_names = self._map_input_names(input_features)
        names: dict[str, None] = {}
        for block in self._encoding.blocks:
            for suffix in block.suffixes:
                source = block.column.source
                name = input_names[source] + block.column.name.removeprefix(source) + suffix
                while name in names:
                    name += "_"
                names[name] = None
        return np.array(list(names), object)

    def _map_input_names(self, input_features: ArrayLike | None) -> dict[str, str]:
        """Map the schema's column names to `input_features`, with scikit-learn's error messages."""
        names = [column.name for column in self.schema_.columns]
        features = names if input_features is None else np.asarray(input_features).tolist()
        if self.schema_.has_names and features != names:
            raise ValueError("input_features is not equal to feature_names_in_")
        if len(features) != len(names):
            raise ValueError(
                f"input_features should have length equal to number of features ({len(names)}), "
                f"got {len(features)}"
            )
        return dict(zip(names, features, strict=True))
