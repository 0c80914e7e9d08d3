#include <stdlib.h>

#include "api/context.h"
#include "api/option_sets.h"
#include "api/settings.h"
#include "data/batch_sampler.h"

struct tgpipe_sampler {
    tg_batch_sampler core;
    int fanout[TG_MAX_HOPS];
};

typedef struct {
    tg_batch_sampling sampling;
    const char *fanout, *split;
} sampler_options;

#define FIELD(name) .offset = offsetof(sampler_options, name)

static const char *const part_names[] = {"all", "train", "val", "test", NULL};

static const tg_option options[] = {
    {"batch-size", "B", TG_OPTION_INTEGER, FIELD(sampling.batch_size), .fallback = "200", .least = 1,
     .most = 1e9, .help = "events in a batch"},
    {"keep-ties", NULL, TG_OPTION_SWITCH, FIELD(sampling.keeps_ties),
     .help = "extend a batch to the end of its last timestamp"},
    {"part", NULL, TG_OPTION_CHOICE, FIELD(sampling.part), .fallback = "all", .choices = part_names,
     .help = "whose events the batches have; neighbours come from all earlier ones"},
    {"split", "A,B", TG_OPTION_TEXT, FIELD(split),
     .help = "where training and validation end, as for training"},
    {"negatives", "K", TG_OPTION_INTEGER, FIELD(sampling.negatives), .fallback = "1", .most = 1e6,
     .help = "random destinations for each event"},
    {"fanout", "F[,F...]", TG_OPTION_TEXT, FIELD(fanout), .fallback = "10",
     .help = "neighbours sampled in each hop"},
    {"sampling", NULL, TG_OPTION_CHOICE, FIELD(sampling.sampling), .fallback = "recent",
     .choices = tg_sampling_names, .help = "which of a node's earlier events are its neighbours"},
    {"window", "SPAN", TG_OPTION_REAL, FIELD(sampling.window), .fallback = "0", .most = 1e300,
     .help = "sample only events this recent; 0 is no limit"},
    {"seed", "S", TG_OPTION_INTEGER, FIELD(sampling.seed), .fallback = "0", .least = -9e18, .most = 9e18,
     .help = "decides negatives, and uniform neighbours"},
};
const tg_option_group tg_sampler_call_table = {NULL, options, TG_COUNT(options)};

static tg_status load(tgpipe_sampler *sampler, const char *dataset, const char *const *given, tg_scope *scope)
{
    sampler_options o = {.sampling.fanout = sampler->fanout};
    tg_status status = tg_require(dataset, "dataset");
    if (!status) status = tg_scope_parse(scope, &tg_sampler_call_table, given, &o, &scope->arena);
    if (!status) status = tg_parse_fanout(o.fanout, sampler->fanout, &o.sampling.hops);
    if (!status) status = tg_split_parse(&o.sampling.split, o.split);
    return status ? status : tg_batch_sampler_load(&sampler->core, dataset, o.sampling);
}

tgpipe_status tgpipe_sampler_open(tgpipe_sampler **sampler, const char *dataset, const char *const *given)
{
    if (!sampler) return tg_require((const void *)sampler, "sampler");
    tg_scope scope;
    tg_scope_begin(&scope, NULL);
    tg_status status = tg_scope_allocate(&scope, (void *)sampler, sizeof **sampler);
    if (!status) status = load(*sampler, dataset, given, &scope);
    if (status) {
        tgpipe_sampler_close(*sampler);
        *sampler = NULL;
    }
    return tg_scope_end(&scope, status);
}

void tgpipe_sampler_close(tgpipe_sampler *sampler)
{
    if (sampler) tg_batch_sampler_destroy(&sampler->core);
    free(sampler);
}

const tgpipe_sampler_data *tgpipe_sampler_data_of(const tgpipe_sampler *sampler)
{
    return sampler ? &sampler->core.data : NULL;
}

tgpipe_status tgpipe_sampler_batch(tgpipe_sampler *sampler, int64_t epoch, int64_t index, tgpipe_batch *batch)
{
    if (!sampler || !batch) return tg_require(NULL, sampler ? "batch" : "sampler");
    return tg_batch_sampler_make(&sampler->core, epoch, index, batch);
}
