/* The model of docs/new-model.md, which is linked in with a registry that lists it. */
#include <stdlib.h>
#include <unistd.h>

#include "base/names.h"
#include "io/generate.h"
#include "train/scoring/evaluate.h"
#include "unit.h"

enum { EPOCHS = 3 };

static void it_learns_a_generated_stream(void **state)
{
    const unit_job *unit = *state;
    char path[] = "gossip-XXXXXX";
    close(mkstemp(path));
    assert_ok(tg_generate(&(tg_generate_settings){.events = 6000, .nodes = 200, .edge_dim = 2}, path));

    tg_train_settings settings = {.quiet = true};
    tg_options_default(&tg_train_options, &settings);
    assert_ok(tg_names_find(tg_model_names, "Gossip", "--model", &settings.model));
    settings.data = path;
    settings.dim = 16;
    settings.optimizing.rate = 0.01;
    settings.hardware = (tg_device_settings){.device = TG_DEVICE_CPU, .threads = 1};

    tg_job job;
    tg_pass_result passes[EPOCHS];
    tg_eval_result evaluated;
    const tg_status created = tg_job_create(&job, &settings, &unit->comm);
    unlink(path);
    assert_ok(created);
    assert_string_equal(job.settings.fanout, "5");
    for (int epoch = 0; epoch < EPOCHS; epoch++) assert_ok(tg_job_train(&job, epoch + 1, &passes[epoch]));
    assert_ok(tg_job_evaluate(&job, "validation", job.validation, NULL, &evaluated));
    const tg_metrics metrics = evaluated.all;
    assert_true(passes[EPOCHS - 1].loss < passes[0].loss);
    assert_true(metrics.of[TG_AUC] > 0.65);
    tg_job_destroy(&job);
}

int main(int argc, char **argv)
{
    unit_job job;
    unit_begin(&job, argc, argv);
    const struct CMUnitTest tests[] = {cmocka_unit_test_prestate(it_learns_a_generated_stream, &job)};
    return unit_end(&job, cmocka_run_group_tests(tests, NULL, NULL));
}
