#include "io/text/values.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>
#include <time.h>

enum { LONGEST_NUMBER = 400, LONGEST_FORMAT = 128 };

/* Years of four digits, in seconds since 1970. */
static const double first_date = -30610224000, end_of_dates = 253402300800;

const char *const tg_date_formats[] = {"%Y-%m-%d",  "%Y/%m/%d", "%Y.%m.%d",     "%d.%m.%Y", "%d/%m/%Y",
                                       "%m/%d/%Y",  "%d-%m-%Y", "%m-%d-%Y",     "%d %b %Y", "%d-%b-%Y",
                                       "%b %d, %Y", "%b %d %Y", "%a, %d %b %Y", NULL};

static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

/* Appends the digits at `*text` to `*value`, which sticks at UINT64_MAX once it nears that. Counts them. */
static int take_digits(const char **text, uint64_t *value)
{
    const char *c = *text;
    uint64_t sum = *value;
    for (; is_digit(*c); c++) sum = sum < UINT64_MAX / 10 ? sum * 10 + (uint64_t)(*c - '0') : UINT64_MAX;
    const int count = (int)(c - *text);
    *text = c;
    *value = sum;
    return count;
}

static bool take(const char **text, char c)
{
    const bool found = **text == c;
    *text += found;
    return found;
}

/* Takes an optional sign, and returns whether it is a minus. */
static bool take_minus(const char **text)
{
    return !take(text, '+') && take(text, '-');
}

static bool parse_with_strtod(const char *text, char decimal_mark, double *value)
{
    char copy[LONGEST_NUMBER + 1];
    const char *comma = decimal_mark == ',' ? strchr(text, ',') : NULL;
    if (comma) {
        if (snprintf(copy, sizeof copy, "%s", text) > LONGEST_NUMBER) return false;
        copy[comma - text] = '.';
    }
    *value = strtod(comma ? copy : text, NULL);
    return isfinite(*value);
}

/* Where the digits and the power of ten are both exact as doubles, one operation rounds correctly (Clinger,
 * 1990), at a fraction of the cost of strtod. */
bool tg_parse_real(const char *text, char decimal_mark, double *value)
{
    static const double powers[] = {1e0,  1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8,  1e9,  1e10, 1e11,
                                    1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19, 1e20, 1e21, 1e22};
    const char *c = text;
    const bool negative = take_minus(&c);
    uint64_t digits = 0, exponent = 0;
    const int whole = take_digits(&c, &digits),
              places = take(&c, decimal_mark) ? take_digits(&c, &digits) : 0;
    bool divides = false;
    if (take(&c, 'e') || take(&c, 'E')) {
        divides = take_minus(&c);
        if (!take_digits(&c, &exponent)) return false;
    }
    if (*c || !(whole + places)) return false;
    const int64_t size = exponent < INT32_MAX ? (int64_t)exponent : INT32_MAX,
                  power = (divides ? -size : size) - places;
    if (digits > TG_EXACT_LIMIT || power <= -TG_COUNT(powers) || power >= TG_COUNT(powers))
        return parse_with_strtod(text, decimal_mark, value);
    const double magnitude = power < 0 ? (double)digits / powers[-power] : (double)digits * powers[power];
    *value = negative ? -magnitude : magnitude;
    return true;
}

typedef struct {
    char text[64];
} ungrouped;

/* The number without its separators; or empty, if it has none that are surely that. */
static ungrouped ungroup(const char *text, tg_notation notation)
{
    const char *const separators[] = {
        notation.decimal_mark == '.' ? "," : ".", "'", " ", "\u00a0", "\u202f", "\u2019"};
    const char *digits = text + (*text == '-' || *text == '+');
    const size_t lead = strspn(digits, "0123456789");
    ungrouped plain = {""};
    if (lead < 1 || lead > 3 || *digits == '0' || strlen(text) >= sizeof plain.text) return plain;
    for (int i = 0; i < TG_COUNT(separators); i++) {
        const size_t size = strlen(separators[i]);
        const char *rest = digits + lead;
        char *to = mempcpy(plain.text, text, (size_t)(rest - text));
        int groups = 0;
        for (; !strncmp(rest, separators[i], size) && strspn(rest + size, "0123456789") == 3;
             rest += size + 3, groups++)
            to = mempcpy(to, rest + size, 3);
        memcpy(to, rest, strlen(rest) + 1);
        if (groups && (i || groups > 1 || *rest == notation.decimal_mark || notation.sure_of_mark))
            return plain;
    }
    return (ungrouped){""};
}

bool tg_parse_grouped(const char *text, tg_notation notation, double *value)
{
    return tg_parse_real(text, notation.decimal_mark, value) ||
           tg_parse_real(ungroup(text, notation).text, notation.decimal_mark, value);
}

int tg_parse_split(const char *text)
{
    static const char *const names[][7] = {{"0", "0.0", "train", "training"},
                                           {"1", "1.0", "val", "valid", "validation", "dev"},
                                           {"2", "2.0", "test", "testing"}};
    for (int split = 0; split < TG_COUNT(names); split++)
        if (tg_is_one_of(text, names[split])) return split;
    return -1;
}

static tg_moment moment_of_real(double value)
{
    if (value != floor(value) || fabs(value) > (double)TG_EXACT_LIMIT)
        return (tg_moment){.stamp.real = value};
    return (tg_moment){.stamp.integer = (int64_t)value, .integer = true};
}

static bool parse_number(const char *text, char decimal_mark, tg_moment *moment)
{
    const char *c = text;
    const bool negative = take_minus(&c);
    uint64_t size = 0;
    const int digits = take_digits(&c, &size);
    if (take(&c, decimal_mark)) c += strspn(c, "0");
    if (digits && !*c) {
        if (size >= INT64_MAX) return false;
        *moment = (tg_moment){.stamp.integer = negative ? -(int64_t)size : (int64_t)size, .integer = true};
        return true;
    }
    double value = 0;
    if (!tg_parse_real(text, decimal_mark, &value)) return false;
    *moment = moment_of_real(value);
    return true;
}

/* Takes what `format` matches, if it does. */
static bool take_fields(const char **text, const char *format, struct tm *fields)
{
    struct tm trial = *fields;
    const char *rest = strptime(*text, format, &trial);
    if (!rest) return false;
    *text = rest;
    *fields = trial;
    return true;
}

static double take_places(const char **text)
{
    double fraction = 0, scale = 1;
    for (; is_digit(**text); ++*text) {
        fraction = fraction * 10 + (**text - '0');
        scale *= 10;
    }
    return fraction / scale;
}

static double take_fraction(const char **text)
{
    if ((**text != '.' && **text != ',') || !is_digit((*text)[1])) return 0;
    ++*text;
    return take_places(text);
}

static int hour_of(int hour, bool afternoon)
{
    return hour % 12 + (afternoon ? 12 : 0);
}

static bool take_word(const char **text, const char *word)
{
    const char *start = *text + strspn(*text, " ");
    if (strncasecmp(start, word, strlen(word)) != 0) return false;
    *text = start + strlen(word);
    return true;
}

/* Takes all that may follow a day. */
static bool take_clock(const char *text, struct tm *fields, double *fraction)
{
    const char *clock = text + (*text == 'T' || *text == ',');
    if (take_fields(&clock, "%H:%M:%S", fields) || take_fields(&clock, "%H:%M", fields)) text = clock;
    *fraction += take_fraction(&text);
    const bool afternoon = take_word(&text, "PM");
    if (afternoon || take_word(&text, "AM")) {
        if (fields->tm_hour > 12) return false;
        fields->tm_hour = hour_of(fields->tm_hour, afternoon);
    }
    if (!take_word(&text, "UTC")) take_word(&text, "GMT");
    take_fields(&text, "%z", fields);
    return !*text && isfinite(*fraction);
}

/* Takes what `format` matches, with Python's %f, which strptime lacks. Writers leave out a fraction of zero
 * with its mark, and vary the zone after it. */
static bool take_format(const char **text, const char *format, struct tm *fields, double *fraction)
{
    const char *field = strstr(format, "%f");
    if (!field) return take_fields(text, format, fields);
    const bool marked = field > format && strchr(".,", field[-1]);
    const char *tail = field + strlen("%f");
    char head[LONGEST_FORMAT];
    snprintf(head, sizeof head, "%.*s", (int)(field - format - marked), format);
    if (!take_fields(text, head, fields)) return false;
    *fraction = marked ? take_fraction(text) : take_places(text);
    return take_fields(text, tail, fields) || !strchr(tail, '%') || !strcmp(tail + strspn(tail, " "), "%z");
}

static bool parse_date(const char *text, const char *format, tg_moment *moment)
{
    struct tm fields = {.tm_year = 70, .tm_mday = 1};
    double fraction = 0;
    const char *rest = text;
    if (!take_format(&rest, format, &fields, &fraction) || !take_clock(rest, &fields, &fraction))
        return false;
    if (fields.tm_hour <= 12 && strstr(format, "%p")) /* which strptime applies only to a %I before it */
        fields.tm_hour = hour_of(fields.tm_hour, strcasestr(text, "PM"));
    if (fields.tm_year + 1900 < 1000) return false; /* %Y took two digits, of no known century */
    const int day = fields.tm_mday;
    const int64_t offset = fields.tm_sec - fields.tm_gmtoff;
    fields.tm_sec = 0; /* so that a leap second doesn't change the day */
    const int64_t seconds = timegm(&fields) + offset;
    *moment = moment_of_real((double)seconds + fraction);
    return fields.tm_mday == day; /* timegm makes 2 March of 30 February */
}

/* strptime's %Z skips any zone's name and applies none, so without an offset only UTC's names will do. */
static bool parse_zoned_date(const char *text, const char *format, tg_moment *moment)
{
    static const char *const zones[] = {"UTC", "GMT", "Z"};
    const char *field = strstr(format, "%Z");
    if (!field || strstr(format, "%z")) return parse_date(text, format, moment);
    for (int i = 0; i < TG_COUNT(zones); i++) {
        char spelled[LONGEST_FORMAT];
        snprintf(spelled, sizeof spelled, "%.*s %s%s", (int)(field - format), format, zones[i], field + 2);
        if (parse_date(text, spelled, moment)) return true;
    }
    return false;
}

tg_status tg_check_date_format(const char *format)
{
    bool weekday = false;
    char ignored = 0, week = 0;
    for (const char *c = format; c && (c = strchr(c, '%')) && c[1]; c += 2) {
        if (strchr("GgV", c[1])) ignored = c[1];
        if (strchr("UW", c[1])) week = c[1];
        weekday |= strchr("aAuw", c[1]) != NULL;
    }
    if (ignored)
        return tg_fail(TG_BAD_INPUT, "{time-format}: ISO weeks (%%%c) can't be read; write them as dates",
                       ignored);
    if (week && !weekday)
        return tg_fail(TG_BAD_INPUT,
                       "{time-format}: a week (%%%c) makes a date only with a weekday (%%a, %%u or %%w)",
                       week);
    return TG_OK;
}

tg_short_text tg_date_text(tg_clock clock, tg_time time)
{
    enum { MOST_PLACES = 9 };
    const tg_stamp stamp = tg_clock_stamp(clock, time);
    const double seconds = clock.integer ? (double)stamp.integer : stamp.real, whole = floor(seconds);
    if (!(whole >= first_date && whole < end_of_dates)) return tg_stamp_text(clock, time);
    char fraction[sizeof "0." + MOST_PLACES] = "0";
    for (int places = 1; places <= MOST_PLACES && whole + strtod(fraction, NULL) != seconds; places++)
        snprintf(fraction, sizeof fraction, "%.*f", places, fmin(seconds - whole, 1 - pow(10, -places)));
    const time_t moment = (time_t)whole;
    struct tm fields;
    tg_short_text date;
    const size_t length =
        strftime(date.text, sizeof date.text, TG_DATE_TEXT_FORMAT, gmtime_r(&moment, &fields));
    snprintf(date.text + length, sizeof date.text - length, "%s", fraction + 1);
    return date;
}

bool tg_parse_moment(const char *text, tg_notation notation, tg_moment *moment)
{
    if (notation.date_format) return parse_zoned_date(text, notation.date_format, moment);
    return parse_number(text, notation.decimal_mark, moment) ||
           parse_number(ungroup(text, notation).text, notation.decimal_mark, moment);
}

bool tg_parse_index(const char *text, int64_t *index)
{
    tg_moment moment;
    if (!parse_number(text, '.', &moment) || !moment.integer) return false;
    *index = moment.stamp.integer;
    return *index >= 0;
}

bool tg_parse_truth(const char *text, double *value)
{
    static const char *const truths[] = {"true", "yes", "t", NULL};
    static const char *const falsehoods[] = {"false", "no", "f", NULL};
    *value = tg_is_one_of(text, truths);
    return *value > 0 || tg_is_one_of(text, falsehoods);
}

bool tg_is_number(const char *text)
{
    double value = 0;
    return tg_parse_grouped(text, (tg_notation){.decimal_mark = '.'}, &value) ||
           tg_parse_grouped(text, (tg_notation){.decimal_mark = ','}, &value);
}

bool tg_is_date(const char *text)
{
    tg_moment moment;
    for (const char *const *format = tg_date_formats; *format; format++)
        if (parse_date(text, *format, &moment)) return true;
    return false;
}

void tg_time_text_add(tg_time_text *time, const char *cell)
{
    const size_t length = strlen(time->text), room = sizeof time->text - length;
    if ((size_t)snprintf(time->text + length, room, "%s%s", length ? " " : "", cell) >= room)
        memcpy(time->text + sizeof time->text - sizeof "...", "...", sizeof "...");
}

/* An offset needs its minutes here, or a weight of +10 would be one. */
int tg_count_clock_cells(const char *const *cells, int count)
{
    if (count < 1 || !is_digit(*cells[0]) || !strchr(cells[0], ':')) return 0;
    tg_time_text clock = {""};
    for (int i = 0; i < count; i++) {
        struct tm fields = {0};
        double fraction = 0;
        tg_time_text_add(&clock, cells[i]);
        const bool too_short = strchr("+-", *cells[i]) && strlen(cells[i]) < strlen("+0000");
        if (too_short || !take_clock(clock.text, &fields, &fraction)) return i;
    }
    return count;
}

bool tg_resembles_date(const char *text, const char *format)
{
    tg_moment moment;
    struct tm fields = {0};
    return parse_date(text, format, &moment) || take_fields(&text, format, &fields);
}

bool tg_is_one_of(const char *text, const char *const *words)
{
    while (*words && strcasecmp(text, *words) != 0) words++;
    return *words != NULL;
}

bool tg_is_missing(const char *text)
{
    static const char *const words[] = {"",    "nan",  "na", "n/a", "#n/a",    "null",
                                        "\\n", "none", "-",  "?",   "(empty)", NULL};
    return !is_digit(*text) && !(*text == '-' && text[1]) && tg_is_one_of(text, words);
}
