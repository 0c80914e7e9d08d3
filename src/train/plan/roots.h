/* The first part of a plan: its roots, the distinct (node, time) pairs that its questions ask about.
 *
 * A node's roots get neighbouring rows. They share its mailbox and most of its neighbours, whose rows are
 * then still in the cache. */
#pragma once

#include "train/plan/draft.h"

/* A question mentions its source and each candidate. Mentions are chained by a hash of their node. */
typedef struct {
    tg_row *first, *next;
} tg_roots;

void tg_roots_create(tg_roots *roots, const tg_capacity *capacity, tg_arena *arena);

/* Enters them in the draft's empty set of pairs, and maps sources and candidates to them. */
void tg_roots_find(const tg_roots *roots, tg_draft *draft);
