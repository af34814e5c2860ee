"""Turn a candidate partition into a classifier with exactly the requested number of clusters."""

from dataclasses import replace

import numpy as np

from ampdc.reference.distance import Floats, Ints
from ampdc.reference.peaks.candidate_model import CandidateModel
from ampdc.reference.peaks.mixture.agglomeration import merge_components
from ampdc.reference.peaks.mixture.component import CandidateKind, CovarianceFamily, DiagonalFamily
from ampdc.reference.peaks.mixture.em import run_em
from ampdc.reference.peaks.mixture.whitening import Whitening, fit_whitening
from ampdc.reference.peaks.nonconvex.prototypes import fit_prototype_classifier
from ampdc.reference.peaks.parameters import EM_TOLERANCE, MAX_EM_STEPS
from ampdc.reference.peaks.predict import Classifier, GaussianBlock
from ampdc.reference.peaks.selection.candidates import Candidate


def fill_unused_columns(model: CandidateModel, classifier: Classifier) -> Classifier:
    """Give every component the marginal distribution of each column that screening dropped."""
    fitted, mixture = model.inputs.diagonal.preprocessor, classifier.mixture
    is_unused = (classifier.weights == 0) & (model.sample.column_weights > 0)
    is_number, is_category = is_unused[: fitted.n_numeric], is_unused[fitted.category_columns]
    half_precisions = 0.5 / (1 + fitted.min_variances)
    mixture = replace(
        mixture,
        means=np.where(is_number, [scale.mean for scale in fitted.scales], mixture.means),
        half_precisions=np.where(is_number, half_precisions, mixture.half_precisions),
        category_nll=np.where(is_category, fitted.marginal_nll, mixture.category_nll),
    )
    return replace(classifier, mixture=mixture)


def fit_covariance_classifier(
    diagonal: DiagonalFamily, whitening: Whitening, start: Candidate, max_steps: int
) -> Classifier:
    is_full = start.kind == CandidateKind.FULL
    family: CovarianceFamily = whitening.full if is_full else whitening.tied
    labels, k = start.labels, start.n_clusters
    responsibilities = family.expand_labels(labels, k)
    if max_steps > 1:
        state = run_em(family, responsibilities, max_steps, EM_TOLERANCE / 10)
        responsibilities, labels = state.responsibilities, state.labels
    block = GaussianBlock(whitening.regression, family.run_m_step(responsibilities))
    marginals = diagonal.run_m_step(diagonal.expand_labels(labels, k))
    marginals = replace(marginals, category_nll=block.mixture.category_nll)
    return Classifier(k, marginals, block, np.arange(k), diagonal.preprocessor.weights)


def fit_nearest_classifier(
    family: DiagonalFamily, labels: Ints, k: int, weights: Floats, smoothing: float
) -> Classifier:
    mixture, clusters = fit_prototype_classifier(family, labels, k, weights, smoothing)
    return Classifier(k, mixture, None, clusters, weights)


def fit_candidate_classifier(
    model: CandidateModel, start: Candidate, k: int, max_steps: int
) -> Classifier:
    family = model.inputs.diagonal
    if start.kind == CandidateKind.MODES:
        return fit_nearest_classifier(family, start.labels, k, model.mode_weights, 2 / 3)
    if start.kind != CandidateKind.DIAGONAL and start.n_clusters == k:
        whitening = fit_whitening(family, model.covariance_columns, start.labels)
        if whitening is not None:
            return fit_covariance_classifier(family, whitening, start, max_steps)
    responsibilities = family.expand_labels(start.labels, start.n_clusters)
    if start.n_clusters > k:
        responsibilities = merge_components(family, responsibilities, start.labels, k, False)
    mixture = run_em(family, responsibilities, max_steps, EM_TOLERANCE / 10).mixture
    return Classifier(k, mixture, None, np.arange(k), family.preprocessor.weights)


def fit_graph_classifier(model: CandidateModel, centers: Ints) -> Classifier:
    """Cut the decision graph at `centers`, with less smoothing until each keeps its own cluster."""
    family, k = model.inputs.diagonal, len(centers)
    labels, weights = model.inputs.graph.propagate_labels(centers), family.preprocessor.weights
    for smoothing in 2 / 3, 1 / 6, 0:
        if not smoothing:  # The last attempt can separate rows that differ only in noise.
            weights = np.where(weights > 0, weights, 1e-3 * (model.sample.column_weights > 0))
        classifier = fit_nearest_classifier(family, labels, k, weights, smoothing)
        predicted = classifier.classify_rows(family.cells)
        if np.array_equal(predicted[centers], np.arange(k)):
            break
    if len(np.unique(predicted)) < k:
        raise ValueError(f"n_clusters is {k}, but fewer rows are distinct after scaling")
    return classifier


def build_classifier(model: CandidateModel, k: int) -> tuple[Classifier, Candidate | None]:
    """Return the classifier, and the scored candidate with this k that it refines, if any."""
    graph, cells = model.inputs.graph, model.inputs.diagonal.cells
    if not 1 <= k <= len(graph.seeds):
        raise ValueError(f"n_clusters is {k}, but the sample has {len(graph.seeds)} distinct rows")
    # The start is the candidate with this k, or the coarsest finer mixture, or the graph's cut.
    start = Candidate(k, CandidateKind.DIAGONAL, graph.propagate_labels(graph.seeds[:k]))
    for size, candidate in sorted(model.candidates.items(), reverse=True):
        if size == k or (size > k and candidate.kind != CandidateKind.MODES):
            start = candidate
    for max_steps in 2 * MAX_EM_STEPS, 1:  # The refinement can empty a cluster.
        classifier = fit_candidate_classifier(model, start, k, max_steps)
        if len(np.unique(classifier.classify_rows(cells))) == k:
            is_scored = start.n_clusters == k and start.min_fraction < 1
            return fill_unused_columns(model, classifier), start if is_scored else None
    return fill_unused_columns(model, fit_graph_classifier(model, graph.seeds[:k])), None
