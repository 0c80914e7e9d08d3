#include "graph/gaps.h"

#include <math.h>

#include "base/arena.h"

enum { DIGIT_BITS = 16, DIGITS = 1 << DIGIT_BITS, FIRST_SHIFT = 64 - DIGIT_BITS };

tg_span tg_gaps_span(const tg_gaps *gaps, tg_row row)
{
    tg_span span = gaps->graph->spans[row];
    while (span.count && tg_entry_event(gaps->graph->entries[span.first + span.count - 1]) >= gaps->end)
        span.count--;
    return span;
}

/* Counts the gaps, on all ranks, whose bits above the digit at `shift` are those of `prefix`, by that digit.
 * Reals that aren't negative are in the order of their bits. */
static void count_digits(const tg_gaps *gaps, uint64_t prefix, int shift, uint64_t *histogram,
                         const tg_comm *comm)
{
    memset(histogram, 0, DIGITS * sizeof *histogram);
    for (tg_row row = 0; row < gaps->graph->nodes; row++) {
        const tg_span span = tg_gaps_span(gaps, row);
        const tg_entry *entries = gaps->graph->entries + span.first;
        for (int64_t i = 1; i < span.count; i++) {
            const tg_stamp gap = {.real = tg_clock_gap(gaps->clock, entries[i].time, entries[i - 1].time)};
            const uint64_t bits = (uint64_t)gap.integer;
            if ((bits || !gaps->positive) && (bits ^ prefix) >> shift >> DIGIT_BITS == 0)
                histogram[bits >> shift & (DIGITS - 1)]++;
        }
    }
    tg_comm_sum_each(comm, histogram, DIGITS);
}

/* The gap at a place in their sorted order, by radix selection. */
static double gap_at(const tg_gaps *gaps, uint64_t place, uint64_t *histogram, const tg_comm *comm)
{
    uint64_t bits = 0;
    for (int shift = FIRST_SHIFT; shift >= 0; shift -= DIGIT_BITS) {
        count_digits(gaps, bits, shift, histogram, comm);
        uint64_t digit = 0;
        while (place >= histogram[digit]) place -= histogram[digit++];
        bits |= digit << shift;
    }
    return (tg_stamp){.integer = (int64_t)bits}.real;
}

tg_status tg_gaps_quantile(const tg_gaps *gaps, double share, bool interpolated, const tg_comm *comm,
                           double *quantile)
{
    tg_arena arena = {0};
    uint64_t *histogram = tg_arena_take(&arena, DIGITS, sizeof *histogram), count = 0;
    const tg_status status = tg_comm_agree(comm, tg_arena_status(&arena, "the gaps between events"));
    if (!status) count_digits(gaps, 0, FIRST_SHIFT, histogram, comm);
    for (int digit = 0; !status && digit < DIGITS; digit++) count += histogram[digit];
    *quantile = INFINITY;
    if (count) {
        const double place = share * (double)(count - 1),
                     below = gap_at(gaps, (uint64_t)place, histogram, comm);
        const double above = interpolated ? gap_at(gaps, (uint64_t)ceil(place), histogram, comm) : below;
        *quantile = below + (place - floor(place)) * (above - below);
    }
    tg_arena_release(&arena);
    return status;
}
