# Every constant that affects a DensityPeaks result. docs/density-peaks.md gives the formulas, and
# ampdc/reference/peaks/parameters.py repeats the values; a test compares the two files.
# A real constant is declared with its value as its C name.


cdef enum:
    MAX_CATEGORIES = 384  # Levels of a column that get a category each; rarer ones share one.
    MAX_BINS = 7  # Per column, in the independence tests.
    MAX_SEEDS = 128
    MAX_TIED_COMPONENTS = 24
    MAX_FULL_COMPONENTS = 12  # Every k up to this is also fitted and listed.
    MAX_TIED_COLUMNS = 256
    MAX_FULL_COLUMNS = 16
    MAX_EM_STEPS = 15
    MAX_PROTOTYPES = 512
    WINDOW_COMPONENTS = 6  # k of the k-means starts on principal components.
    MIN_MODE_NEIGHBORS = 6  # Each scale has 1.5 times the neighbors of the previous one.
    MAX_MODE_NEIGHBORS = 28

cdef extern from *:
    # Preprocessing.
    const double LIGHT_TAIL_THRESHOLD "4.0"  # In standard deviations.
    const double MIN_VARIANCE "1e-4"  # Of a scaled column within a component.
    const double MIN_EFFECTIVE_SIZE "100.0"  # Discounting duplicates stops here.
    const double SIGNIFICANT_Z "3.0"  # Every test, as a standard normal quantile.
    const double ROWS_PER_PARAMETER "10.0"  # Per contingency cell, seed and regression term.
    # Mixtures.
    const double CATEGORY_PRIOR_ROWS "2.0"  # Dirichlet pseudo-counts, by marginal frequency.
    const double VARIANCE_PRIOR_ROWS "10.0"  # Pseudo-observations of the pooled variance.
    const double POOLED_VARIANCE_WEIGHT "0.3"  # The pooled fraction of each variance.
    const double BACKGROUND_NLL "9.21034"  # -log of the background's mixing weight, 1e-4.
    const double EM_TOLERANCE "1e-3"  # Log-likelihood per row.
    const double EXTREME_Z "5.0"  # A cell this far from every center is excluded from labeling.
    # Modes.
    const double MUTUAL_LINK_RATIO "1.1"  # Of a link's length to the neighbor's own radius.
    const double MAX_MODE_DEPTH "1.5"  # Greater depth, in log density, adds no prominence.
    # Structure.
    const double MAX_SEPARATED_OVERLAP "0.35"
    const double OUTLIER_RATE "0.005"  # The tail probability at which the outlier score is 0.
    const double MIN_SEPARATED_GAIN "0.6"  # In BIC penalties; a valley with less is overfitting.
    # The score of a mixture candidate.
    const double GAIN_WEIGHT "2.8"
    const double NEXT_GAIN_WEIGHT "3.3"
    const double NEXT_GAIN_OFFSET "0.3"
    const double SEPARATION_WEIGHT "2.1"
    const double OVERLAP_WEIGHT "0.8"
    const double BALANCE_WEIGHT "0.9"
    const double COVARIANCE_PENALTY "4.7"
    const double MAX_RARE_SIZE_RATIO "0.1"  # Of a rare cluster's size to the mean size.
    # The score of a mode candidate.
    const double PROMINENCE_WEIGHT "2.0"
    const double MODE_BALANCE_WEIGHT "3.8"
    const double MODE_SEPARATION_WEIGHT "1.6"
    const double DIMENSION_WEIGHT "3.4"

# Flags that switch a rule off, for the ablation benchmark.
cdef enum Rule:
    RULE_REDUNDANCY = 1
    RULE_SCREENING = 2
    RULE_DUPLICATE_DISCOUNT = 4
    RULE_TIED = 8
    RULE_FULL = 16
    RULE_COVARIATES = 32
    RULE_WINDOW_START = 64
    RULE_MODES = 128
