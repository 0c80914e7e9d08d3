/* The phase of a plan that says what a step writes to memory. Begin, then poll.
 *
 * A write goes to a *place*: a memory id; or, with mailboxes, twice that for its own part and one more for
 * its mailbox. The lookup's keys are places with a precedence, and its rows are as SCATTER, or MAILBOX_PUSH,
 * takes them. Each rank sends a place its best write, and the owner keeps the best of those. */
#pragma once

#include "plan/builder.h"

typedef struct {
    tg_distinct places;
    tg_key *keys;
    int *owners;
    tg_row *ends; /* for each write, or each key asked for one: whose it is */
} tg_writes;

/* The caller checks the arena's status. */
void tg_writes_create(tg_writes *writes, const tg_capacity *capacity, int ranks, tg_arena *arena);

/* Collective. With mailboxes, the builder's sample is that of tg_recipients_begin. */
void tg_writes_begin(tg_writes *writes, tg_plan_builder *builder);
bool tg_writes_poll(tg_writes *writes, tg_plan_builder *builder);

/* The most places that one event writes. */
static inline int tg_places_per_event(const tg_model_settings *model)
{
    return model->slots ? 2 * (2 + model->mail_fanout) : 2;
}

static inline int tg_places_per_node(const tg_model_settings *model)
{
    return model->slots ? 2 : 1;
}
