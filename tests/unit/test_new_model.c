/* The model of docs/contributing.md, which is linked in with a registry that lists it. */
#include <stdlib.h>
#include <unistd.h>

#include "io/hdf5/generate.h"
#include "unit.h"

static void it_learns_a_generated_stream(void **state)
{
    (void)state;
    char path[] = "gossip-XXXXXX";
    close(mkstemp(path));
    assert_ok(tg_generate(&(tg_generate_settings){.events = 6000, .nodes = 200, .edge_dim = 2}, path));

    const char *const options[] = {"model=Gossip", "dim=16",    "lr=0.01", "epochs=3",
                                   "device=cpu",   "threads=1", NULL};
    tgpipe_result *result = NULL;
    const tg_status status = tgpipe_train(NULL, &(tgpipe_table){.path = path}, options, &result);
    unlink(path);
    assert_ok(status);
    assert_non_null(strstr(tgpipe_result_json(result), "\"fanout\": \"5\""));
    assert_true(tgpipe_result_number(result, "epochs/2/loss") <
                tgpipe_result_number(result, "epochs/0/loss"));
    assert_true(tgpipe_result_number(result, "epochs/2/val/auc") > 0.65);
    tgpipe_result_destroy(result);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(it_learns_a_generated_stream)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
