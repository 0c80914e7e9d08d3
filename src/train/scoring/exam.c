#include "train/scoring/exam.h"

#include <math.h>

/* A step of ranking has about this many rows. The sources' share of the work is then small, and wider steps
 * only leave the caches. */
enum { RANKING_ROWS = 1 << 17, MOST_WIDTH = 64, CHECKED_AT_ONCE = 4096 };

static tg_status check_list(const tg_exam *exam, tg_candidate_list list, tg_event event, tg_node destination)
{
    tg_node nodes[CHECKED_AT_ONCE];
    if (!list.count)
        return tg_fail(TG_BAD_INPUT, "--negatives stored: event %lld is to be scored, and has no candidates",
                       (long long)event);
    for (int64_t first = 0; first < list.count; first += CHECKED_AT_ONCE) {
        const int64_t count = tg_min(CHECKED_AT_ONCE, list.count - first);
        if (tg_candidates_read(exam->file, list.first + first, count, nodes))
            return tg_fail(TG_BAD_INPUT, "--negatives stored: event %lld: %s", (long long)event,
                           tg_message());
        for (int64_t i = 0; i < count; i++)
            if (nodes[i] == destination)
                return tg_fail(
                    TG_BAD_INPUT,
                    "--negatives stored: event %lld has its own destination among its candidates; are they "
                    "for other data, or for another numbering of its nodes?",
                    (long long)event);
    }
    return TG_OK;
}

static tg_status load_lists(tg_exam *exam, const tg_split *split, const tg_stream *stream)
{
    const tg_dealing dealing = stream->dealing;
    const int64_t end = tg_dealt_before(dealing, split->end);
    exam->first_place = tg_dealt_before(dealing, split->train_end);
    exam->lists = tg_arena_take(&exam->arena, end - exam->first_place, sizeof *exam->lists);
    tg_status status = tg_arena_status(&exam->arena, "the lists of candidates");
    for (int64_t place = exam->first_place; !status && place < end; place++) {
        tg_candidate_list *list = &exam->lists[place - exam->first_place];
        const tg_event event = tg_dealt_event(dealing, place);
        status = tg_candidates_find(exam->file, event, list);
        if (!status) status = check_list(exam, *list, event, stream->events[place].destination);
        exam->negatives = tg_max(exam->negatives, list->count);
    }
    return status;
}

static tg_status find_stored(tg_exam *exam, tg_dataset *dataset, const tg_split *split,
                             const tg_stream *stream, const tg_comm *comm)
{
    const char *path = tg_dataset_path(dataset);
    tg_status status = tg_candidates_open(&exam->file, path, tg_dataset_shape_of(dataset));
    if (!status && exam->file) status = load_lists(exam, split, stream);
    status = tg_comm_agree(comm, status);
    if (status || !exam->file) {
        if (status || stream->has_negatives) return status;
        return tg_fail(TG_BAD_INPUT,
                       "--negatives stored: %s has no /events/negative, and no /events/candidates", path);
    }
    exam->kind = TG_EXAM_LISTS;
    exam->negatives = (int64_t)tg_comm_max(comm, (double)exam->negatives);
    return TG_OK;
}

static tg_status choose_figure(tg_exam *exam, int wish, int classes)
{
    tg_figure first = TG_AP, last = classes ? TG_AUC : TG_AP_PER_200;
    if (tg_exam_ranks(exam)) first = TG_MRR, last = TG_HITS_AT_10;
    if (classes > 2) first = TG_ACCURACY, last = TG_MACRO_F1;
    exam->figure = wish < 0 ? first : (tg_figure)wish;
    if (exam->figure >= first && exam->figure <= last) return TG_OK;
    const bool between = last > first + 1;
    const bool ranking = exam->figure == TG_MRR || exam->figure == TG_HITS_AT_10;
    return tg_fail(TG_BAD_INPUT, "--select %s: this job's figures are %s%s%s and %s%s", tg_figures[wish].name,
                   tg_figures[first].name, between ? ", " : "", between ? tg_figures[first + 1].name : "",
                   tg_figures[last].name,
                   ranking && !classes ? "; ranking needs --negatives all, or stored lists of candidates"
                                       : "");
}

tg_status tg_exam_create(tg_exam *exam, const tg_train_settings *settings, tg_dataset *dataset,
                         const tg_split *split, const tg_stream *stream, const tg_comm *comm)
{
    tg_status status = TG_OK;
    exam->negatives = 1;
    if (stream->labels.classes) {
        exam->kind = TG_EXAM_CLASSES;
    } else if (stream->negatives == TG_NEGATIVES_ALL) {
        exam->kind = TG_EXAM_ALL;
        exam->negatives = stream->destinations.size;
    } else if (stream->negatives == TG_NEGATIVES_STORED) {
        status = find_stored(exam, dataset, split, stream, comm);
    } else if (stream->negatives >= TG_NEGATIVES_HISTORICAL) {
        exam->kind = TG_EXAM_NEGATIVE_PAIR;
    }
    exam->width = exam->kind == TG_EXAM_ONE_NEGATIVE ? 2 : 1;
    return status ? status : choose_figure(exam, settings->select, stream->labels.classes);
}

void tg_exam_destroy(tg_exam *exam)
{
    tg_candidates_close(exam->file);
    tg_arena_release(&exam->arena);
}

int tg_exam_most_width(const tg_model_settings *model, int64_t events)
{
    double rows = (double)events * model->snapshots * (1 + model->slots);
    for (int hop = 0; hop < model->hops; hop++) rows *= 1 + model->fanout[hop];
    return (int)fmax(2, fmin(MOST_WIDTH, RANKING_ROWS / rows));
}

void tg_exam_choose_width(tg_exam *exam, const tg_model_settings *model, int64_t events)
{
    if (!tg_exam_ranks(exam)) return;
    const int64_t most = tg_exam_most_width(model, events) - 1;
    exam->width = 1 + (int)tg_ceil_div(exam->negatives, tg_ceil_div(exam->negatives, most));
}
