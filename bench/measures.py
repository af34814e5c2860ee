"""The measures of the quality benchmark, for one partition of one table."""

import numpy as np
from peers import Labels, Partition
from scipy.optimize import linear_sum_assignment
from sklearn.metrics import adjusted_rand_score, matthews_corrcoef
from sklearn.metrics.cluster import contingency_matrix
from tables import Case

MIN_PRESERVED_ARI = 0.9
MIN_MISSINGNESS_CORRELATION = 0.5

MEASURES = {
    "ari": "ARI",
    "right_k": "right k",
    "separated": "called separated",
    "false_outliers": "false outliers",
    "outlier_recall": "outlier recall",
    "calibration_error": "calibration error",
    "missingness_cluster": "missingness cluster",
    "baseline_ari": "ARI with baseline",
    "preserved": "partition preserved",
    "same_k": "same k",
}
ERROR_MEASURES = {"false_outliers", "calibration_error", "missingness_cluster"}  # lower is better


def count_clusters(labels: Labels) -> int:
    """Count the distinct labels other than -1; a partition of only noise has one cluster."""
    return max(1, len(np.unique(labels[labels >= 0])))


def _compute_accuracy(reference: Labels, labels: Labels) -> float:
    """Return the accuracy under the best one-to-one matching of clusters to classes."""
    counts = contingency_matrix(reference, labels)
    return float(counts[linear_sum_assignment(counts, maximize=True)].sum() / len(labels))


def measure_partition(case: Case, reference: Labels, partition: Partition) -> dict[str, float]:
    """Compare `partition` with `reference`, omitting the measures that do not apply."""
    labels, has_class = partition.labels, reference >= 0
    scores = {
        "k": count_clusters(labels),
        "ari": adjusted_rand_score(reference[has_class], labels[has_class]),
    }
    if partition.is_separated is not None:
        scores["separated"] = float(partition.is_separated)
    if partition.is_outlier is not None:
        scores["false_outliers"] = partition.is_outlier[has_class].mean()
        if not has_class.all():
            scores["outlier_recall"] = partition.is_outlier[~has_class].mean()
    if partition.confidence is not None:
        accuracy = _compute_accuracy(reference[has_class], labels[has_class])
        scores["calibration_error"] = abs(partition.confidence[has_class].mean() - accuracy)
    if case.is_incomplete is not None and scores["k"] == 1:
        scores["missingness_cluster"] = 0.0
    elif case.is_incomplete is not None:
        correlation = max(matthews_corrcoef(case.is_incomplete, labels == i) for i in set(labels))
        scores["missingness_cluster"] = float(correlation >= MIN_MISSINGNESS_CORRELATION)
    return scores


def measure_agreement(case: Case, labels: Labels, baseline_labels: Labels) -> dict[str, float]:
    """Compare the partition of a perturbed table with that of `case.baseline`."""
    ari = adjusted_rand_score(baseline_labels[case.baseline_rows], labels)
    return {
        "k": count_clusters(labels),
        "baseline_ari": ari,
        "preserved": float(ari >= MIN_PRESERVED_ARI),
        "same_k": float(count_clusters(labels) == count_clusters(baseline_labels)),
    }
