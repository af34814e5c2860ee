"""Parameter descriptions that several estimators share."""

_TABLE_PARAMETERS = """\
numeric, categorical, ignore : list of str or int, optional
    Names or indices of columns to use as numbers, to use as categories, and to leave out. The
    kind of any other column is inferred.
ordinal : dict, optional
    The levels of each ordinal column, in order.
weights : dict, optional
    The weight of each column, 1 by default. A weight of 2 counts a column twice.
multilabel, text : list of str or int, optional
    Columns whose cells are sets of options, and columns of free text. Each counts as one column.
decimal : {".", ","}, optional
    The decimal mark of numbers that are written as text. By default, it is inferred.
dayfirst : bool, optional
    Whether the day precedes the month in dates that are written as text. Inferred by default.
missing : scalar, list or dict, optional
    Further values that mean missing: in every column, or as a dict by column.
keep_spelling : bool, default False
    Keep labels distinct that differ only in case or spacing."""

_N_JOBS = """\
n_jobs : int, optional
    The number of threads; by default, all that the process may use. -2 means all but one."""

_CENTROID_PARAMETERS = """\
n_clusters : int or range, optional
    The number of clusters, or a range from which the elbow of the cost selects it. By default,
    the range is 1 to `max_clusters`.
n_init : int, default 10
    The number of initializations; the result of lowest cost is kept. On a large table, they run
    on a sample.
init : {"k-means++", "forgy", "random-partition"} or table, default "k-means++"
    The initialization method, or the initial centers as rows with the columns of `X`.
max_iter : int, default 300
    The maximum number of iterations of each initialization.
tol : float, optional
    Stop when at most this fraction of the rows changes cluster. By default, a small table is
    iterated until no row changes, and a large one until the cost decreases by less than 1%.
max_clusters : int, default 10
    The largest number of clusters to fit if `n_clusters` is None.
random_state : int, RandomState, Generator or None, default 0
    The seed of the initializations."""

_CLUSTER_ATTRIBUTES = """\
labels_ : ndarray of shape (n_rows,)
    Each training row's cluster.
n_clusters_ : int
    The number of clusters.
cluster_names_ : list of str
    The name of each cluster, by label.
schema_ : Schema
    The kind of each column, with the reason for it."""

_CENTROID_ATTRIBUTES = """\
centers_ : DataFrame
    The centers in the table's own columns and units: means and modes.
n_iter_ : int
    The number of iterations of the best initialization.
elbow_ : Series
    The cost at each number of clusters that was tried, if `n_clusters` is None or a range."""

_SECTIONS = {
    "{table_parameters}": _TABLE_PARAMETERS,
    "{n_jobs}": _N_JOBS,
    "{centroid_parameters}": _CENTROID_PARAMETERS,
    "{cluster_attributes}": _CLUSTER_ATTRIBUTES,
    "{centroid_attributes}": _CENTROID_ATTRIBUTES,
}


def expand_docstring[Class: type](cls: Class) -> Class:
    """Replace each placeholder line in the docstring of `cls` with its shared description."""
    if cls.__doc__:  # `python -OO` removes docstrings.
        cls.__doc__ = "\n".join(_SECTIONS.get(line, line) for line in cls.__doc__.split("\n"))
    return cls
