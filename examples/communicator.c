/* An MPI program that lends tgpipe communicators of its own: half of its ranks train TGN, and the others
 * JODIE.
 *
 *     mpicc communicator.c $(pkg-config --cflags --libs tgpipe) && mpirun -n 4 ./a.out DATA.h5 FOLDER */
#include <mpi.h>
#include <stdio.h>

#include <tgpipe.h>

static const char *const models[] = {"tgn", "jodie"};

/* Collective on `team`, whose ranks all get the same status. */
static tgpipe_status train(MPI_Comm team, const char *model, const char *data, const char *folder)
{
    char model_option[32], output_option[FILENAME_MAX];
    snprintf(model_option, sizeof model_option, "model=%s", model);
    snprintf(output_option, sizeof output_option, "output=%s/%s", folder, model);
    const char *const options[] = {model_option, output_option, "epochs=2", NULL};

    tgpipe_context *context = NULL;
    tgpipe_result *run = NULL;
    tgpipe_status status = tgpipe_context_create(&context, NULL, (const void *)&team);
    if (!status)
        status = tgpipe_train(context, &(tgpipe_table){.path = data}, options,
                              tgpipe_context_rank(context) ? NULL : &run);
    if (tgpipe_context_rank(context) == 0 && status) fprintf(stderr, "%s: %s\n", model, tgpipe_message());
    if (tgpipe_context_rank(context) == 0 && !status)
        printf("%s on %.0f ranks: test AP %.4f\n", model, tgpipe_result_number(run, "ranks"),
               tgpipe_result_number(run, "test/ap"));
    tgpipe_result_destroy(run);
    tgpipe_context_destroy(context);
    return status;
}

int main(int argc, char **argv)
{
    if (argc != 3) {
        fprintf(stderr, "usage: %s DATA.h5 FOLDER\n", argv[0]);
        return TGPIPE_BAD_INPUT;
    }
    int provided = 0, rank = 0;
    MPI_Comm team;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_FUNNELED, &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, rank, &team);
    int status = (int)train(team, models[rank % 2], argv[1], argv[2]);
    MPI_Allreduce(MPI_IN_PLACE, &status, 1, MPI_INT, MPI_MAX, MPI_COMM_WORLD);
    MPI_Comm_free(&team);
    MPI_Finalize();
    return status;
}
