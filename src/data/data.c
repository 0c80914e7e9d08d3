#include "data/data.h"

tg_status tg_data_open(tg_data *data, const tg_data_settings *settings, const tg_comm *comm)
{
    *data = (tg_data){.comm = comm, .settings = *settings};
    const tg_status status = tg_dataset_open(&data->dataset, settings->path, comm);
    if (!status) data->shape = tg_dataset_shape_of(data->dataset);
    return status;
}

void tg_data_destroy(tg_data *data)
{
    tg_scaling_destroy(&data->scaling);
    tg_local_events_destroy(&data->local);
    tg_arena_release(&data->arena);
    tg_dataset_close(data->dataset);
}

static tg_status list_range(tg_data *data, tg_batches *batches, tg_batches range)
{
    const tg_data_settings *s = &data->settings;
    *batches = range;
    if (s->ties == TG_TIES_CUT && !s->timed_batches) return TG_OK;
    return tg_batches_list(batches, s->ties, data->dataset, data->comm, &data->arena);
}

static tg_status list_training(tg_data *data, int64_t chunk)
{
    const tg_data_settings *s = &data->settings;
    const int64_t size = s->batch_size / tg_max(1, data->slices.count), shortened = chunk * size / s->chunks;
    if (!data->slices.count)
        return list_range(data, &data->training[chunk],
                          tg_batches_of(0, data->split.train_end, size, shortened));
    return tg_time_slices_list(&data->slices, &data->training[chunk], size, shortened, s->ties, data->dataset,
                               data->comm, &data->arena);
}

static tg_status list_batches(tg_data *data)
{
    const tg_data_settings *s = &data->settings;
    const tg_split *split = &data->split;
    data->training = tg_arena_take(&data->arena, s->chunks + 2, sizeof *data->training);
    tg_status status = tg_comm_agree(data->comm, tg_arena_status(&data->arena, "the list of steps"));
    if (status) return status;
    data->validation = data->training + s->chunks;
    data->test = data->validation + 1;
    if (s->time_slices > 1)
        status = tg_time_slices_create(&data->slices, s->time_slices, split->train_end, s->ties,
                                       data->dataset, data->comm, &data->arena);
    for (int64_t chunk = 0; !status && chunk < s->chunks; chunk++) status = list_training(data, chunk);
    if (!status)
        status = list_range(data, data->validation,
                            tg_batches_of(split->train_end, split->val_end, s->eval_batch_size, 0));
    return status ? status
                  : list_range(data, data->test,
                               tg_batches_of(split->val_end, split->end, s->eval_batch_size, 0));
}

/* Whatever is fitted to labels moves every score of the test split, so it may use only those that are known
 * by then. */
static tg_status find_known_labels(tg_data *data)
{
    const double delay = data->settings.withheld_span;
    const tg_event end = data->split.val_end;
    tg_times times = {.dataset = data->dataset};
    data->known_end = delay > 0 ? tg_labels_known_by(&times, end, delay) : end;
    const tg_status status = tg_comm_agree(data->comm, times.status);
    if (status || !data->settings.labelled || data->known_end) return status;
    return tg_fail(TG_BAD_INPUT,
                   "{outcome-delay} %s is longer than training and validation together, so no label is "
                   "known in time; it is in the data's unit of time",
                   tg_real_text(delay).text);
}

tg_status tg_data_split(tg_data *data, const tg_split *known)
{
    const tg_comm *comm = data->comm;
    const tg_data_settings *s = &data->settings;
    tg_status status = TG_OK;
    if (known)
        data->split = *known;
    else if (!comm->rank)
        status = tg_split_find(&data->split, &s->split, s->whole_ties, data->dataset);
    tg_comm_broadcast(comm, &data->split, sizeof data->split, 0);
    status = tg_comm_agree(comm, status);
    if (!status) status = list_batches(data);
    if (!status) status = find_known_labels(data);
    if (status || !s->labelled) return status;
    if (s->regresses) return tg_labels_take_values(&data->labels, data->dataset, comm);
    return tg_labels_list(&data->labels, data->dataset, tg_data_known_training_end(data), comm, &data->arena);
}

int64_t tg_data_largest_step(const tg_data *data)
{
    int64_t largest = 0;
    for (const tg_batches *batches = data->training; batches <= data->test; batches++)
        largest = tg_max(largest, batches->largest_step);
    return largest;
}

tg_distribution tg_data_distribution(const tg_data *data, int rank, int ranks)
{
    const tg_data_settings *s = &data->settings;
    const tg_time_slices *slices = &data->slices;
    const int64_t batch = slices->count ? s->eval_batch_size : tg_min(s->batch_size, s->eval_batch_size);
    tg_distribution distribution = tg_distribution_of(tg_min(batch, data->shape->events), rank, ranks);
    if (!slices->count) return distribution;
    distribution.groups = slices->groups;
    distribution.cuts = slices->group_cuts;
    distribution.group_block = tg_ceil_div(s->batch_size / slices->count, slices->group_ranks);
    return distribution;
}

/* No rank of a group has more of a slice's events than a first one would. */
static int64_t largest_share_of(const tg_data *data, const tg_batches *batches, int64_t step)
{
    const tg_time_slices *slices = &data->slices;
    const tg_distribution in_group =
        tg_distribution_of(data->settings.batch_size / slices->count, 0, slices->group_ranks);
    const tg_event *starts = batches->slice_starts + step * slices->count;
    int64_t largest = 0;
    for (int group = 0, s = 0; group < slices->groups; group++) {
        int64_t share = 0;
        for (; s < tg_first_slice_of(slices, group + 1); s++)
            share += tg_largest_share(in_group, starts[s + slices->count] - starts[s]);
        largest = tg_max(largest, share);
    }
    return largest;
}

int64_t tg_data_largest_share(const tg_data *data, tg_distribution distribution, int64_t events)
{
    int64_t largest = tg_largest_share(distribution, events);
    for (const tg_batches *batches = data->training; data->slices.count && batches < data->validation;
         batches++)
        for (int64_t step = 0; step < batches->steps; step++)
            largest = tg_max(largest, largest_share_of(data, batches, step));
    return largest;
}

static void weigh_classes(tg_data *data)
{
    const tg_local_events *local = &data->local;
    tg_labels *labels = &data->labels;
    for (int64_t place = tg_local_count_before(local->distribution, data->split.train_end); place--;) {
        const tg_interaction e = tg_local_event(local, place);
        if (e.truth != TG_NO_ROW && tg_local_events_keeps(local, e)) labels->counts[e.truth]++;
    }
    tg_comm_sum_each(data->comm, labels->counts, labels->classes);
    tg_labels_weigh(labels, data->kept_share * (double)data->split.train_end, data->settings.balanced);
}

static tg_status choose_training_events(tg_data *data)
{
    const tg_data_settings *s = &data->settings;
    const tg_split *split = &data->split;
    if (s->held_out_share > 0) {
        const int64_t count = (int64_t)(s->held_out_share * (double)data->run_nodes);
        const tg_status status = tg_local_events_hold_out(&data->local, split->train_end, split->end, count,
                                                          s->held_out_seed, data->comm);
        if (status) return status;
    }
    const int64_t kept = tg_local_events_admit(&data->local, split->train_end, data->comm);
    if (!kept)
        return tg_fail(TG_BAD_INPUT, "{holdout-nodes} %g leaves no event to train on", s->held_out_share);
    data->kept_share = (double)kept / (double)split->train_end;
    if (data->labels.classes) weigh_classes(data);
    return TG_OK;
}

/* The time from the stream's start to the last event before `end`. */
static double time_until(tg_times *times, tg_event end)
{
    return tg_clock_gap(tg_dataset_shape_of(times->dataset)->clock, tg_times_at(times, end - 1), 0);
}

tg_status tg_data_load(tg_data *data, const tg_data_request *request)
{
    const tg_comm *comm = data->comm;
    const tg_data_settings *s = &data->settings;
    const tg_event train_end = data->split.train_end;
    data->run_nodes = request->run_nodes;
    data->local = (tg_local_events){.distribution = tg_data_distribution(data, comm->rank, comm->size),
                                    .labels = &data->labels,
                                    .has_negatives = s->stored_negatives && data->shape->has_negatives};
    if (s->labelled) {
        data->local.withheld.first = tg_local_count_before(data->local.distribution, data->known_end);
        data->local.withheld.end = tg_local_count_before(data->local.distribution, train_end);
    }
    const tg_scaling_sources from = {
        &s->scaling,        request->columns,    data->dataset,     &data->local,
        train_end,          request->checkpoint, request->outcomes, tg_data_known_training_end(data),
        request->summarized};
    tg_status status = request->checkpoint && !request->is_another_runs
                           ? tg_labels_recall(&data->labels, request->checkpoint, comm)
                           : TG_OK;
    data->kept_share = 1;
    if (!status && request->skipped)
        status = tg_local_events_skip(&data->local, request->skipped, data->shape, comm);
    if (!status) status = tg_local_events_extend(&data->local, data->dataset, request->end, comm);
    if (!status && !request->skipped) status = choose_training_events(data);
    if (!status) status = tg_scaling_find(&data->scaling, &from, comm);
    if (status) return status;

    tg_times times = {.dataset = data->dataset};
    const double training_span = time_until(&times, train_end);
    data->span = time_until(&times, request->end);
    data->pace = s->pace > 0         ? s->pace
                 : training_span > 0 ? training_span / (double)train_end
                 : s->whole_ties     ? data->scaling.tick
                                     : 1;
    return tg_comm_agree(comm, times.status);
}
