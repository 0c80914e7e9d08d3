/* The flags of `tgpipe stream`, and the increments that they cut a data set into. */
#pragma once

#include "train/batches.h"
#include "train/settings.h"

/* increments.c says what each means; 0 is "not given", except where that is negative. */
typedef struct {
    double first, every, retain, replay;
    int64_t events, epochs;
    double rate; /* negative: not given */
} tg_increment_settings;

extern const tg_option_group tg_increment_options;

/* Refuses what the option tables can't, and the flags of `train` that a stream can't follow. */
tg_status tg_increments_check(const tg_increment_settings *settings, const tg_train_settings *train);

typedef struct {
    tg_event first, end;
    tg_event oldest; /* of the events that the store holds with it */
    bool ends_tie;   /* it is the rest of a timestamp that the model has learnt from, so it can't be scored */
} tg_increment;

/* Moves `*oldest` on to the first event that is retained with an increment that begins at `first`. */
tg_status tg_increment_seek_oldest(tg_event *oldest, tg_event first, const tg_increment_settings *settings,
                                   tg_dataset *dataset);

typedef struct {
    tg_increment *at;
    int64_t count;
    int64_t most_held, largest_step; /* in events */
} tg_increments;

/* The rest are collective, with an agreed status. */

/* Refuses a data set whose newest events can't be scored. */
tg_status tg_increments_check_data(const tg_train_settings *train, tg_dataset *dataset, const tg_comm *comm);

/* Where the first share's training and validation end. It ends with the latter. */
tg_status tg_first_share_find(tg_split *split, const tg_increment_settings *settings,
                              const tg_train_settings *train, tg_dataset *dataset, const tg_comm *comm);

/* Cuts the events from `position` on. Any that are before `first_end` make one increment. Free `list->at`
 * whatever the status. */
tg_status tg_increments_list(tg_increments *list, const tg_increment_settings *settings,
                             const tg_train_settings *train, tg_event position, tg_event first_end,
                             tg_dataset *dataset, const tg_comm *comm);

/* An increment's own steps, in batches of `size`. */
tg_status tg_increment_steps(tg_batches *batches, const tg_increment *increment, int64_t size,
                             const tg_train_settings *train, tg_dataset *dataset, const tg_comm *comm,
                             tg_arena *arena);

/* How many of the old events are replayed in each pass over an increment. */
int64_t tg_increment_replayed(const tg_increment *increment, const tg_increment_settings *settings);

/* Draws that many, as steps of consecutive events that are spread over the old ones, in order of time. */
tg_status tg_increment_replay(tg_batches *batches, const tg_increment *increment, int64_t replayed,
                              uint64_t key, const tg_train_settings *train, tg_dataset *dataset,
                              const tg_comm *comm, tg_arena *arena);
