#include "graph/survey.h"

void tg_survey_create(tg_survey *survey, tg_row roots, tg_row edges, const tg_partition *partition,
                      tg_channel *channel, tg_workspace *workspace)
{
    const int64_t ranks = channel->comm->size;
    *survey = (tg_survey){.backend = workspace->backend, .partition = partition};
    tg_route_create(&survey->route, channel, roots, sizeof(tg_query), &workspace->host);
    survey->owners = tg_arena_take(&workspace->host, roots, sizeof *survey->owners);
    survey->leaving = tg_arena_take(&workspace->host, roots, sizeof *survey->leaving);
    survey->arrived = tg_arena_take(&workspace->host, ranks > 1 ? edges : 0, sizeof *survey->arrived);
    survey->queries = tg_workspace_mirror(workspace, roots * ranks, sizeof(tg_query));
    survey->answers = tg_workspace_mirror(workspace, edges * ranks, sizeof(tg_entry));
}

void tg_survey_begin(tg_survey *survey, const tg_sample_job *how, const tg_key *roots,
                     const uint64_t *subjects, tg_row count)
{
    for (tg_row i = 0; i < count; i++) {
        survey->owners[i] = tg_partition_owner(survey->partition, roots[i].id);
        survey->leaving[i] =
            (tg_query){roots[i].with, subjects[i], tg_partition_row(survey->partition, roots[i].id)};
    }
    survey->job = *how;
    survey->state = TG_SURVEY_ASKING;
    tg_route_begin(&survey->route, survey->leaving, survey->owners, count);
}

static void sample(tg_survey *survey)
{
    tg_backend *backend = survey->backend;
    tg_sample_job *job = &survey->job;
    job->queries = survey->queries.device;
    job->neighbours = survey->answers.device;
    job->count = survey->route.theirs.total;
    const size_t count = (size_t)job->count;
    memcpy(survey->queries.host, survey->route.asked, count * sizeof(tg_query));
    tg_mirror_upload(backend, TG_QUEUE_PLAN, survey->queries, 0, count * sizeof(tg_query));
    backend->sample(backend, job);
    tg_mirror_download(backend, TG_QUEUE_PLAN, survey->answers, 0,
                       count * (size_t)job->fanout * sizeof(tg_entry));
    survey->sampled = backend->mark(backend, TG_QUEUE_PLAN);
}

bool tg_survey_poll(tg_survey *survey)
{
    if (survey->state == TG_SURVEY_ASKING && tg_route_poll(&survey->route)) {
        sample(survey);
        survey->state = TG_SURVEY_SAMPLING;
    }
    if (survey->state == TG_SURVEY_SAMPLING && survey->backend->reached(survey->backend, survey->sampled)) {
        tg_route_reply(&survey->route, &survey->shipment, survey->answers.host, survey->arrived,
                       (size_t)survey->job.fanout * sizeof(tg_entry));
        survey->state = TG_SURVEY_ANSWERING;
    }
    if (survey->state == TG_SURVEY_ANSWERING && tg_shipment_poll(&survey->shipment))
        survey->state = TG_SURVEY_DONE;
    return survey->state == TG_SURVEY_DONE;
}
