/* tg_partition_choose on any number of ranks: each must end with the same table, or the same refusal. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/files.h"
#include "cli/launch.h"
#include "io/hdf5/generate.h"
#include "io/hdf5/partition_table.h"
#include "partition/choose.h"
#include "partition/method.h"

enum { EVENTS = 400, NODES = 301, FINGERPRINT = 0xfeed };

typedef struct {
    tg_comm comm;
    tg_path folder, data, table;
    tg_dataset *dataset;
    tg_arena arena;
} fixture;

static tg_status create_files(fixture *f)
{
    const tg_generate_settings stream = {.events = EVENTS, .nodes = NODES};
    tg_status status = tg_path_format(&f->folder, "partition-XXXXXX");
    if (!status && !f->comm.rank && !mkdtemp(f->folder.text)) status = tg_fail(TG_FAILED, "no folder");
    tg_comm_broadcast(&f->comm, &f->folder, sizeof f->folder, 0);
    if (!status) status = tg_path_format(&f->data, "%s/data.h5", f->folder.text);
    if (!status) status = tg_path_format(&f->table, "%s/parts.h5", f->folder.text);
    if (!status && !f->comm.rank) status = tg_generate(&stream, f->data.text);
    return tg_comm_agree(&f->comm, status);
}

static int set_up(void **state)
{
    fixture *f = *state = calloc(1, sizeof *f);
    const void *mpi_comm = NULL;
    return !f || tg_launch_begin(&mpi_comm) || tg_comm_create(&f->comm, mpi_comm) || create_files(f) ||
           tg_dataset_open(&f->dataset, f->data.text, &f->comm);
}

static int tear_down(void **state)
{
    fixture *f = *state;
    tg_arena_release(&f->arena);
    tg_dataset_close(f->dataset);
    const bool failed =
        !f->comm.rank && (remove(f->data.text) || remove(f->table.text) || rmdir(f->folder.text));
    tg_comm_destroy(&f->comm);
    tg_launch_end();
    free(f);
    return failed;
}

static tg_status choose(fixture *f, const char *choice, tg_partition *partition)
{
    return tg_partition_choose(partition, choice, f->dataset, FINGERPRINT, &f->comm, &f->arena);
}

static tg_partition_scope own_scope(const fixture *f)
{
    return (tg_partition_scope){f->comm.size, EVENTS, NODES, FINGERPRINT};
}

static const char *store(const fixture *f, tg_partition_scope scope, const int32_t *owners)
{
    const tg_status status =
        f->comm.rank ? TG_OK : tg_partition_table_write(f->table.text, &scope, "test", owners);
    assert_int_equal(tg_comm_agree(&f->comm, status), TG_OK);
    return f->table.text;
}

static void assert_gives(fixture *f, const char *choice, const int32_t *owners)
{
    tg_partition partition;
    assert_int_equal(choose(f, choice, &partition), TG_OK);
    assert_int_equal(partition.parts, f->comm.size);
    assert_int_equal(partition.nodes, NODES);
    for (int part = 0; part < partition.parts; part++) {
        tg_row rows = 0;
        for (tg_node node = 0; node < NODES; node++) {
            assert_int_equal(tg_partition_owner(&partition, node), owners[node]);
            if (owners[node] == part) assert_int_equal(tg_partition_row(&partition, node), rows++);
        }
        assert_int_equal(tg_partition_rows(&partition, part), rows);
    }
}

static void assert_refuses(fixture *f, const char *choice, const char *reason)
{
    tg_partition partition;
    assert_int_equal(choose(f, choice, &partition), TG_BAD_INPUT);
    if (!strstr(tg_message(), reason)) fail_msg("'%s' lacks '%s'", tg_message(), reason);
}

static void hash_needs_no_table(void **state)
{
    fixture *f = *state;
    const size_t before = f->arena.bytes;
    tg_partition partition;
    assert_int_equal(choose(f, "Hash", &partition), TG_OK);
    assert_null(partition.homes);
    assert_int_equal(partition.parts, f->comm.size);
    assert_int_equal(partition.nodes, NODES);
    assert_int_equal(f->arena.bytes, before);
}

static void every_rank_gets_what_it_would_compute(void **state)
{
    fixture *f = *state;
    for (tg_partition_method method = TG_PARTITION_ROUND_ROBIN; tg_partition_method_names[method]; method++) {
        int32_t owners[NODES];
        if (tg_partition_compute(owners, method, f->comm.size, f->dataset))
            assert_refuses(f, tg_partition_method_names[method], "built without METIS");
        else
            assert_gives(f, tg_partition_method_names[method], owners);
    }
}

static void a_stored_table_may_leave_parts_empty(void **state)
{
    fixture *f = *state;
    int32_t owners[NODES];
    for (int node = 0; node < NODES; node++) owners[node] = node % 7 ? f->comm.size - 1 : 0;
    assert_gives(f, store(f, own_scope(f), owners), owners);
}

static void a_table_for_another_job_is_refused(void **state)
{
    fixture *f = *state;
    const int32_t owners[NODES] = {0};
    tg_partition_scope scopes[] = {own_scope(f), own_scope(f), own_scope(f), own_scope(f)};
    scopes[0].parts = 1000;
    scopes[1].events--;
    scopes[2].nodes--;
    scopes[3].fingerprint++;
    assert_refuses(f, store(f, scopes[0], owners), "made for 1000 ranks");
    assert_refuses(f, store(f, scopes[1], owners), "another data set, of 399 events and 301 nodes");
    assert_refuses(f, store(f, scopes[2], owners), "another data set, of 400 events and 300 nodes");
    assert_refuses(f, store(f, scopes[3], owners), "fingerprint 000000000000feee, not 000000000000feed");
}

static void an_owner_must_be_a_part(void **state)
{
    fixture *f = *state;
    int32_t owners[NODES] = {[NODES - 1] = f->comm.size};
    assert_refuses(f, store(f, own_scope(f), owners), "/owner[300] is");
    owners[5] = -1;
    assert_refuses(f, store(f, own_scope(f), owners), "/owner[5] is -1, not a part");
}

static void other_choices_are_refused(void **state)
{
    fixture *f = *state;
    assert_refuses(f, "fenel", "fennel-edge, metis; did you mean fennel?");
    assert_refuses(f, "missing/parts.h5", "neither a file nor a method");
    assert_refuses(f, f->data.text, "is a tgpipe data set, not a tgpipe partition table");
    assert_refuses(f, f->folder.text, "it is a folder");
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(hash_needs_no_table),
                                       cmocka_unit_test(every_rank_gets_what_it_would_compute),
                                       cmocka_unit_test(a_stored_table_may_leave_parts_empty),
                                       cmocka_unit_test(a_table_for_another_job_is_refused),
                                       cmocka_unit_test(an_owner_must_be_a_part),
                                       cmocka_unit_test(other_choices_are_refused)};
    return cmocka_run_group_tests(tests, set_up, tear_down);
}
