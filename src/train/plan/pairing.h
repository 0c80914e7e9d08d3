/* The part of a plan that looks up what each source and its candidates have done before. Begin, then poll. */
#pragma once

#include "comm/inquiry.h"
#include "train/plan/draft.h"

typedef struct {
    tg_inquiry pairs, nodes, relays; /* of each candidate, of each root, and of each source's relays */
    tg_row *first_relay;             /* for each source */
    tg_row *asked;                   /* for each candidate: its question, or TG_NO_ROW */
    tg_distinct recalled;
    int threads;
    tg_draft *draft;
    enum { TG_PAIRING_DONE, TG_PAIRING_PAIRS, TG_PAIRING_NODES, TG_PAIRING_RELAYS } state;
} tg_pairing;

/* The caller checks the workspace's status. */
void tg_pairing_create(tg_pairing *pairing, const tg_capacity *capacity, tg_channel *channel,
                       tg_workspace *workspace);

/* Collective. For a draft that has its roots. Does nothing unless the model, or the questions, want it. */
void tg_pairing_begin(tg_pairing *pairing, tg_draft *draft);
bool tg_pairing_poll(tg_pairing *pairing);
