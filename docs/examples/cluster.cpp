// Cluster generated customers, then share the model with a second thread.
//
//     c++ -std=c++17 -pthread cluster.cpp $(ampdc config --cflags) $(ampdc config --libs)
#include <ampdc.h>

#include <cstdio>
#include <future>
#include <memory>
#include <random>
#include <stdexcept>
#include <vector>

template <class Handle>
using Owned = std::unique_ptr<Handle, void (*)(Handle *)>;

static Owned<ampdc_context> make_context() { return {ampdc_context_new(), ampdc_context_free}; }

static void check_status(ampdc_status status, const Owned<ampdc_context> &context) {
    if (status != AMPDC_OK) throw std::runtime_error(ampdc_message(context.get()));
}

int main() {
    const int n_rows = 3000;
    const int32_t n_plans = 3;
    std::mt19937 random;
    std::normal_distribution<double> noise;
    std::vector<double> age, spend;
    std::vector<int32_t> plan;
    for (int row = 0; row < n_rows; row++) {
        plan.push_back(row % n_plans);
        age.push_back(25 + 15 * plan.back() + 4 * noise(random));
        spend.push_back(30 + 25 * plan.back() + 8 * noise(random));
    }
    const double *numbers[] = {age.data(), spend.data()};
    const int32_t *codes[] = {plan.data()};

    const auto context = make_context();
    ampdc_table *new_table;
    check_status(ampdc_table_new(context.get(), n_rows, 2, numbers, 1, codes, &n_plans, &new_table),
                 context);
    const Owned<ampdc_table> table(new_table, ampdc_table_free);
    ampdc_model *new_model;
    check_status(ampdc_fit(context.get(), AMPDC_PEAKS, table.get(), &new_model), context);
    const Owned<ampdc_model> owner(new_model, ampdc_model_free);
    const ampdc_model *model = owner.get();

    // Threads may share a table and a model, but each needs its own context.
    const auto predict = [&] {
        const auto own = make_context();
        std::vector<int32_t> labels(n_rows);
        check_status(ampdc_predict(own.get(), model, table.get(), labels.data()), own);
        return labels;
    };
    const auto clusters = std::async(std::launch::async, predict).get();

    // A table this small is its own sample, so the graph has a point for every row.
    std::puts("age,spend,plan,cluster,center,outlier,rho,delta,parent");
    for (int row = 0; row < n_rows; row++) {
        std::printf("%.17g,%.17g,%d,%d,%d,%d,%.17g,%.17g,%d\n", age[row], spend[row], plan[row],
                    clusters[row], int(ampdc_centers(model)[clusters[row]]),
                    ampdc_outliers(model)[row], ampdc_rho(model)[row], ampdc_delta(model)[row],
                    int(ampdc_parents(model)[row]));
    }
}
