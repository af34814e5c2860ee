/* Cluster twelve fictional customers, and predict the cluster of a thirteenth.
 *
 *     cc cluster.c $(ampdc config --cflags) $(ampdc config --libs) -o cluster */
#include <ampdc.h>
#include <math.h>
#include <stdio.h>

enum { N_ROWS = 12, BASIC = 0, FAMILY = 1, PREMIUM = 2 };

static const double age[N_ROWS] = {22, 25, 24, 27, 23, NAN, 58, 61, 55, 63, 60, 57};
static const double spend[N_ROWS] = {18, 22, 20, 25, 19, 21, 84, 90, 79, 95, 88, 70};
static const int32_t plan[N_ROWS] = {BASIC,   BASIC,   BASIC,   FAMILY,  BASIC,   BASIC,
                                     PREMIUM, PREMIUM, PREMIUM, PREMIUM, PREMIUM, -1};
static const int32_t n_levels[] = {3};

static void print_rows(const ampdc_model *model) {
    puts("age,spend,plan,cluster,center,outlier,rho,delta,parent");
    for (int row = 0; row < N_ROWS; row++) {
        const int32_t cluster = ampdc_labels(model)[row];
        printf("%g,%g,%d,%d,%d,%d,%.17g,%.17g,%d\n", age[row], spend[row], plan[row], cluster,
               (int)ampdc_centers(model)[cluster], ampdc_outliers(model)[row],
               ampdc_rho(model)[row], ampdc_delta(model)[row], (int)ampdc_parents(model)[row]);
    }
}

int main(void) {
    const double new_age = 59, new_spend = 81;
    const int32_t new_plan = PREMIUM;
    const double *numbers[] = {age, spend}, *new_numbers[] = {&new_age, &new_spend};
    const int32_t *codes[] = {plan}, *new_codes[] = {&new_plan};

    ampdc_context *context = ampdc_context_new();
    ampdc_table *table = NULL, *new_table = NULL;
    ampdc_model *model = NULL;
    int32_t label;

    const int failed =
        ampdc_set(context, AMPDC_N_CLUSTERS, 2) ||
        ampdc_table_new(context, N_ROWS, 2, numbers, 1, codes, n_levels, &table) ||
        ampdc_fit(context, AMPDC_EXACT, table, &model) ||
        ampdc_table_new(context, 1, 2, new_numbers, 1, new_codes, n_levels, &new_table) ||
        ampdc_predict(context, model, new_table, &label);
    if (failed) {
        fprintf(stderr, "ampdc: %s\n", ampdc_message(context));
    } else {
        print_rows(model);
        fprintf(stderr, "The new customer is in cluster %d.\n", label);
    }

    ampdc_model_free(model);
    ampdc_table_free(new_table);
    ampdc_table_free(table);
    ampdc_context_free(context);
    return failed;
}
