/* Dividing an op's rows among the team, where it doesn't matter which thread takes which.
 *
 * A thread works through its own share from the front, and then helps its neighbours from the back of theirs.
 * So rows stay with one core's cache from op to op, as under OpenMP's static schedule, and yet nobody waits
 * for a slow core or a hub, as under its dynamic one. An op has at most one such loop, with no barrier after
 * it. */
#pragma once

#include "cpu/kernel.h"

enum {
    TG_MOST_TURN_ROWS = 64, /* turns shrink as a share runs out */
    TG_TURN_MULTIPLE = 8,
    TG_MOST_HELPED = 7
};

typedef struct {
    tg_row first, end; /* the turn in hand */
    tg_row rows;
    int helped;
} tg_turn;

static inline bool tg_take_from(tg_turn *turn, const tg_team *team, int64_t owner)
{
    const int64_t begin = turn->rows * owner / team->threads, end = turn->rows * (owner + 1) / team->threads;
    _Atomic uint64_t *taken = &team->shares[owner].taken;
    uint64_t before = atomic_load_explicit(taken, memory_order_relaxed), after;
    do {
        const int64_t front = begin + (uint32_t)before, back = end - (int64_t)(before >> 32);
        if (front == back) return false;
        const int64_t wanted = tg_round_up(tg_ceil_div(back - front, 4), TG_TURN_MULTIPLE);
        const int64_t count = tg_min(tg_min(wanted, TG_MOST_TURN_ROWS), back - front);
        turn->first = (tg_row)(turn->helped ? back - count : front);
        turn->end = (tg_row)(turn->first + count);
        after = before + ((uint64_t)count << (turn->helped ? 32 : 0));
    } while (!atomic_compare_exchange_weak_explicit(taken, &before, after, memory_order_relaxed,
                                                    memory_order_relaxed));
    return true;
}

/* Begin with nothing but `rows` set. */
static inline bool tg_take_turn(tg_turn *turn, const tg_team *team)
{
    for (; turn->helped < team->threads && turn->helped <= TG_MOST_HELPED; turn->helped++)
        if (tg_take_from(turn, team, (team->thread + turn->helped) % team->threads)) return true;
    return false;
}

#define TG_EACH_ROW(row, count, team)                                                                        \
    for (tg_turn turn = {.rows = (count)}; tg_take_turn(&turn, team);)                                       \
        for (tg_row row = turn.first; (row) < turn.end; (row)++)
