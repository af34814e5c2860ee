/* ampdc: density-peak clustering of tables that mix numbers and categories.
 *
 * A context serves one thread at a time. Tables and models may be read by many threads at once.
 * A call that fails stores an error message in its context, and sets its output handle to NULL.
 * Later releases only add functions and enumerators. */
#ifndef AMPDC_H
#define AMPDC_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* 10000 * major + 100 * minor + patch, of this header and of the library that is loaded. */
#define AMPDC_VERSION 100
int ampdc_version(void);

typedef struct ampdc_context ampdc_context;
typedef struct ampdc_table ampdc_table;
typedef struct ampdc_model ampdc_model;

typedef enum {
    AMPDC_OK = 0,
    AMPDC_INVALID = 1,
    AMPDC_NO_MEMORY = 2,
    AMPDC_CANCELLED = 3
} ampdc_status;

typedef enum {
    AMPDC_EXACT = 1,    /* Python's AMDPC: the paper's method, in quadratic time. */
    AMPDC_PEAKS = 2,    /* Python's DensityPeaks: the recommended method, in linear time. */
    AMPDC_CENTROIDS = 3 /* An exported KPrototypes or EncodedKMeans; ampdc_fit rejects it. */
} ampdc_method;

typedef enum {
    AMPDC_THREADS = 1,    /* 0, the default, is all that the process may use. */
    AMPDC_N_CLUSTERS = 2, /* 0, the default, lets the method choose. */
    /* For AMPDC_EXACT only: */
    AMPDC_DENSITY = 3,         /* An ampdc_density; AMPDC_DENSITY_KNN by default. */
    AMPDC_N_NEIGHBORS = 4,     /* K as a count; if 0, the default, then ... */
    AMPDC_NEIGHBOR_SHARE = 5,  /* ... as this fraction of the rows, 0.1 by default. */
    AMPDC_CUTOFF = 6,          /* d_c as a distance; if 0, the default, then ... */
    AMPDC_CUTOFF_QUANTILE = 7, /* ... as this quantile of pair distances, 0.02 by default. */
    AMPDC_EUCLIDEAN = 8,       /* 1 for the Euclidean distance in the table's own units. */
    AMPDC_MAX_ROWS = 9,        /* The limit on distinct rows, 500000 by default. */
    /* For AMPDC_PEAKS only: */
    AMPDC_SAMPLE_SIZE = 10,  /* The number of rows to fit on; at least 100. */
    AMPDC_MAX_CLUSTERS = 11, /* If not 0, choose k from AMPDC_N_CLUSTERS (or 1) to this. */
    /* For ampdc_model_serialize: */
    AMPDC_INCLUDE_ROWS = 12 /* 1 permits an AMPDC_EXACT model, or a cluster of one row. */
} ampdc_option;

typedef enum {
    AMPDC_DENSITY_KNN = 0,
    AMPDC_DENSITY_GAUSSIAN = 1,
    AMPDC_DENSITY_CUTOFF = 2
} ampdc_density;

/* Whether an AMPDC_PEAKS model's clusters are real: Python's structure_. */
typedef enum {
    AMPDC_STRUCTURE_UNKNOWN = 0,     /* Another method, or a model that predates the test. */
    AMPDC_STRUCTURE_NONE = 1,        /* There is one cluster. */
    AMPDC_STRUCTURE_OVERLAPPING = 2, /* Segments of what may be one population. */
    AMPDC_STRUCTURE_SEPARATED = 3    /* Low density separates the clusters. */
} ampdc_structure;

typedef enum { AMPDC_NUMERIC = 0, AMPDC_CATEGORICAL = 1 } ampdc_column_kind;

/* Called on the caller's thread during a long call. Return non-zero to cancel. */
typedef int (*ampdc_progress)(const char *stage, double fraction, void *user_data);

/* A context holds options and the last message. NULL if allocation fails. */
ampdc_context *ampdc_context_new(void);
void ampdc_context_free(ampdc_context *context);
ampdc_status ampdc_set(ampdc_context *context, ampdc_option option, double value);
ampdc_status ampdc_set_progress(ampdc_context *context, ampdc_progress progress, void *user_data);
/* The error message of the context's last call; empty after success. Valid until the next call. */
const char *ampdc_message(const ampdc_context *context);

/* A table borrows its columns, which must outlive it. NaN is a missing number. Codes are 0 to
 * n_levels - 1; -1 is missing, and n_levels, in rows to predict, is an unseen level. */
ampdc_status ampdc_table_new(ampdc_context *context, int64_t n_rows, int32_t n_numeric,
                             const double *const *numbers, int32_t n_categorical,
                             const int32_t *const *codes, const int32_t *n_levels,
                             ampdc_table **table);
/* Borrow a weight for each column, numeric ones first, and for each row. NULL means all 1. */
ampdc_status ampdc_table_set_weights(ampdc_context *context, ampdc_table *table,
                                     const double *column_weights, const double *row_weights);
void ampdc_table_free(ampdc_table *table);

/* A model needs neither the context nor the table that made it. */
ampdc_status ampdc_fit(ampdc_context *context, ampdc_method method, const ampdc_table *table,
                       ampdc_model **model);
/* Write one label for each of the table's rows. */
ampdc_status ampdc_predict(ampdc_context *context, const ampdc_model *model,
                           const ampdc_table *table, int32_t *labels);
/* For AMPDC_PEAKS only. Write each row's outlier score, and its probability for each cluster, row
 * after row. Either array may be NULL. */
ampdc_status ampdc_score(ampdc_context *context, const ampdc_model *model, const ampdc_table *table,
                         float *outlier_scores, double *probabilities);
void ampdc_model_free(ampdc_model *model);

/* Write a model to `buffer`, and its length in bytes to `size`. With a NULL buffer, only compute
 * the length; otherwise it is an error if `capacity` is smaller. */
ampdc_status ampdc_model_serialize(ampdc_context *context, const ampdc_model *model, void *buffer,
                                   size_t capacity, size_t *size);
/* Read the output of ampdc_model_serialize or of `ampdc export --format binary`. The content is
 * validated and copied. The model can predict, but has no results for its training rows. */
ampdc_status ampdc_model_deserialize(ampdc_context *context, const void *buffer, size_t size,
                                     ampdc_model **model);

/* The input columns of a model that Python exported; other models have none. A table to predict
 * holds the columns of each kind in the order of their indices. Strings are UTF-8. */
int32_t ampdc_count_columns(const ampdc_model *model, ampdc_column_kind kind);
/* NULL if `column` is out of range. */
const char *ampdc_get_column_name(const ampdc_model *model, ampdc_column_kind kind, int32_t column);
/* The index of a column among those of its kind, or -1 if the model has no such column. */
int32_t ampdc_find_column(const ampdc_model *model, ampdc_column_kind kind, const char *name);
/* The n_levels argument of ampdc_table_new. */
const int32_t *ampdc_get_level_counts(const ampdc_model *model);
/* Write the code of `text` in a categorical column: -1 for NULL or a missing-value marker, and the
 * column's level count for an unseen level. */
ampdc_status ampdc_find_level(ampdc_context *context, const ampdc_model *model, int32_t column,
                              const char *text, int32_t *code);
/* The cluster's name in Python. NULL if the model was not exported or `label` is out of range. */
const char *ampdc_get_cluster_name(const ampdc_model *model, int32_t label);

/* Strings and arrays belong to the model. For a NULL model, these return 0 or NULL. */
ampdc_method ampdc_get_method(const ampdc_model *model);
ampdc_structure ampdc_get_structure(const ampdc_model *model);
int32_t ampdc_n_clusters(const ampdc_model *model);

/* The results of ampdc_fit; 0 or NULL for a deserialized model. */
int64_t ampdc_n_rows(const ampdc_model *model);
const int32_t *ampdc_labels(const ampdc_model *model);
const uint8_t *ampdc_outliers(const ampdc_model *model);
const float *ampdc_outlier_scores(const ampdc_model *model); /* NULL under AMPDC_EXACT. */
const int64_t *ampdc_centers(const ampdc_model *model); /* The row at each cluster's center. */

/* The decision graph. Its points are all the rows or, under AMPDC_PEAKS, a sample, in row order. */
int64_t ampdc_graph_size(const ampdc_model *model);
const int64_t *ampdc_graph_rows(const ampdc_model *model); /* The row of each point. */
const double *ampdc_rho(const ampdc_model *model);
const double *ampdc_delta(const ampdc_model *model);
const int64_t *ampdc_parents(const ampdc_model *model); /* Point indices; -1 for the densest. */

#ifdef __cplusplus
}
#endif
#endif
