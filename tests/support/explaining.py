"""Tables with given labels, for tests of descriptions, names and rules."""

import numpy as np

from ampdc._columns import encode_training_rows
from ampdc.explain.description import Description
from ampdc.explain.summary import Summary

HALVES = np.repeat([0, 1], 100)


def encode_table(frame, sample_weight=None, **declarations):
    """Return the schema and the encoded columns of `frame`."""
    return encode_training_rows(frame, sample_weight, 0, **declarations)


def summarize_table(frame, labels=HALVES, sample_weight=None, **declarations):
    """Return the schema and the summary of `frame`, with each cluster's first row as exemplar."""
    schema, columns = encode_table(frame, sample_weight, **declarations)
    return schema, Summary.compute(schema, columns, labels, np.unique(labels, return_index=True)[1])


def describe_table(frame, labels=HALVES, top=5, **declarations):
    return Description(*summarize_table(frame, labels, **declarations), top, is_k_given=True)
