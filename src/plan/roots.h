/* The first phase of a plan finds its roots: the distinct timed nodes of its queries. A *timed node* is a
 * node at a time.
 *
 * A node's roots get neighbouring rows. They share its mailbox and most of its neighbours, whose rows are
 * then still in the cache. */
#pragma once

#include "plan/builder.h"

/* A query mentions its source and each candidate. Mentions are chained by a hash of their node. */
typedef struct {
    tg_row *first, *next;
} tg_roots;

void tg_roots_create(tg_roots *roots, const tg_capacity *capacity, tg_arena *arena);

/* Adds the roots to the builder's empty set of timed nodes, and maps sources and candidates to them. */
void tg_roots_find(const tg_roots *roots, tg_plan_builder *builder);
