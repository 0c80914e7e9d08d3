/* Numbers and times in text. Each parser takes the whole of its text or nothing, and says which. */
#pragma once

#include "io/hdf5/dataset.h"

/* Whole numbers up to this size are exact as doubles. */
#define TG_EXACT_LIMIT ((int64_t)1 << 53)

typedef struct {
    char decimal_mark;       /* '.' or ',' */
    const char *date_format; /* of strptime, or NULL where times are numbers */
    bool sure_of_mark;       /* so that 1,234 may have a thousands separator */
} tg_notation;

/* A time as read: exact if it is whole. */
typedef struct {
    tg_stamp stamp;
    bool integer;
} tg_moment;

/* A finite decimal number, correctly rounded. */
bool tg_parse_real(const char *text, char decimal_mark, double *value);

/* The same, or one whose thousands are grouped by the other mark, an apostrophe or a blank, as in 1,000.5. */
bool tg_parse_grouped(const char *text, tg_notation notation, double *value);

/* 0, 1 or 2 for the names of training, validation and test; else -1. */
int tg_parse_split(const char *text);

/* A number, or a date as seconds since 1970. Whatever the format leaves of a date may be a time of day, a
 * fraction of a second and a zone; without a zone it is UTC. */
bool tg_parse_moment(const char *text, tg_notation notation, tg_moment *moment);

/* Refuses a format, which may be NULL, with fields that strptime would read and then ignore. */
tg_status tg_check_date_format(const char *format);

/* Seconds since 1970 as 2024-03-14 10:30:00 in UTC, with the places that it takes to read them back. */
#define TG_DATE_TEXT_FORMAT "%F %T"
tg_short_text tg_date_text(tg_clock clock, tg_time time);

/* A whole number from 0 as a row of an array or a node's number: 7, or 7.0 as pandas may write it. */
bool tg_parse_index(const char *text, int64_t *index);

/* True, yes or t as 1, and false, no or f as 0. */
bool tg_parse_truth(const char *text, double *value);

/* The date formats that are tried when none is given, NULL-terminated. */
extern const char *const tg_date_formats[];

/* Whether `text` is a number with either decimal mark, or a date in one of the formats above. */
bool tg_is_number(const char *text);
bool tg_is_date(const char *text);

/* How many of `count` cells spell a time of day: none, or it and any that hold its AM or PM and its zone. */
int tg_count_clock_cells(const char *const *cells, int count);

/* A time that is put together from cells. One that doesn't fit is cut, and ends in dots. */
typedef struct {
    char text[128];
} tg_time_text;
void tg_time_text_add(tg_time_text *time, const char *cell);

/* Whether `text` is laid out as `format` says, though it may name no moment or an unknown zone. */
bool tg_resembles_date(const char *text, const char *format);

/* Whether `text` is empty, or a word that stands for no value. */
bool tg_is_missing(const char *text);

/* Whether `text` is among the NULL-terminated `words`, in any case. */
bool tg_is_one_of(const char *text, const char *const *words);
