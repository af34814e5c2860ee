# The constants of redundancy detection; ampdc.reference.peaks.redundancy has the same values.
cdef extern from *:
    """
    #define REDUNDANCY_MAX_ERROR_RATIO 0.01
    #define REDUNDANCY_MIN_COVERAGE 0.75
    #define REDUNDANCY_MIN_EVIDENCE 14.0
    #define REDUNDANCY_WIDE_GAP_RATIO 5.0
    #define REDUNDANCY_LINEAR_TOLERANCE 0.02
    #define REDUNDANCY_MIN_LEVEL_FRACTION 0.02
    """
    # Weight of the rows that violate a relation, over the weight outside the column's mode.
    const double MAX_ERROR_RATIO "REDUNDANCY_MAX_ERROR_RATIO"
    # Fraction of a redundant column's observed weight in which its source is observed too.
    const double MIN_COVERAGE "REDUNDANCY_MIN_COVERAGE"
    # Negative log-probability of a relation under independence, plus 2 log(column count).
    const double MIN_EVIDENCE "REDUNDANCY_MIN_EVIDENCE"
    # A gap between two bins is wide above this multiple of the mean spacing of their values.
    const double WIDE_GAP_RATIO "REDUNDANCY_WIDE_GAP_RATIO"
    # Residual of a linear relation, relative to the spread of the total.
    const double LINEAR_TOLERANCE "REDUNDANCY_LINEAR_TOLERANCE"
    # A level is searched for in other columns if it has this fraction of the weight.
    const double MIN_LEVEL_FRACTION "REDUNDANCY_MIN_LEVEL_FRACTION"


cdef enum:
    MIN_ROWS_PER_LEVEL = 5  # A column with smaller levels on average replaces no coarser one.
    MIN_AGREEING_COLUMNS = 4  # This many agreeing categories are clusters, if half of the table.
    MAX_DUPLICATED_ROWS = 64  # Duplicate rows count as evidence up to this row count.

# Limits on the work.
cdef enum:
    MAX_REDUNDANT_LEVELS = 1024  # Columns with more levels are not examined.
    MAX_COLUMN_DISTANCE = 4096  # Columns whose indices differ by more are not compared.
    LINEAR_BLOCK_SIZE = 128  # Linear relations are searched in half-overlapping column blocks.
    EXTRA_FIT_ROWS = 8  # A second linear fit has this many more rows than twice its columns.
