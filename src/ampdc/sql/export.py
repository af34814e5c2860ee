"""The translation of a model into one SELECT."""

from itertools import count

from ampdc._validation import make_parameter_error, validate_choice
from ampdc.persistence.binary import ExportableModel
from ampdc.sql.centroids import assign_centroids
from ampdc.sql.density_peaks import assign_components
from ampdc.sql.dialects import DIALECTS
from ampdc.sql.inputs import encode_columns
from ampdc.sql.pipeline import Pipeline
from ampdc_c import CentroidModel, ExactModel


def export_sql(model: ExportableModel, table: str, dialect: str) -> str:
    """Return one SELECT of the columns of `table` and each row's `cluster`.

    Parameters
    ----------
    model : ampdc.models.ClusterModel
        A model of any method but AMDPC.
    table : str
        The name of a table or view, with periods between its qualifiers.
    dialect : {"sqlite", "duckdb", "postgres", "bigquery", "snowflake", "spark"}

    Returns
    -------
    str

    Examples
    --------
    >>> from ampdc.models import fit_model
    >>> model = fit_model("KPrototypes", {"x": [1.5, 2.5, 9.5]}, n_clusters=2)
    >>> export_sql(model, "shop.customers", "postgres").splitlines()[-1]
    'FROM "shop"."customers" AS ampdc_source'
    """
    syntax = DIALECTS[validate_choice("dialect", dialect, tuple(DIALECTS))]
    if not isinstance(table, str) or not all(table.split(".")) or "\0" in table:
        raise make_parameter_error("table", "a name such as 'customers' or 'shop.customers'", table)
    if isinstance(model.compiled, ExactModel):
        raise ValueError(
            "AMDPC predicts from its training rows, so it has no SQL form; fit DensityPeaks, "
            "KPrototypes or EncodedKMeans."
        )
    names = {column.name.lower() for column in model.schema.columns}
    pipeline = Pipeline(syntax, names)
    columns = encode_columns(pipeline, model.schema)
    assign = assign_centroids if isinstance(model.compiled, CentroidModel) else assign_components
    arrays = model.compiled.to_arrays(include_rows=False)
    label = assign(pipeline, arrays, columns, model.label_map) if len(model.label_map) > 1 else "0"
    candidates = (f"cluster_{number}" if number > 1 else "cluster" for number in count(1))
    label_name = next(name for name in candidates if name not in names)
    quoted_table = ".".join(map(syntax.quote_name, table.split(".")))
    return pipeline.render_query(quoted_table, label, label_name)
