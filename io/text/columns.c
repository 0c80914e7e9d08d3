/* Columns as the user names them: in `columns`, or in a header. */
#include "io/text/columns.h"

#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <strings.h>

#include "base/names.h"

const char *const tg_column_kind_names[] = {"skip",     "src",   "dst", "time",  "label", "feature",
                                            "category", "split", "id",  "clock", NULL};

/* The usual names, as `fold` leaves them, each between blanks. */
static const char *const usual_names[] = {
    [TG_COLUMN_SOURCE] = " src source from u user sender head node1 ",
    [TG_COLUMN_DESTINATION] =
        " dst dest destination target tgt to i j v item movie product receiver recipient tail node2 ",
    [TG_COLUMN_TIME] =
        " time timestamp ts t date datetime unixtime unixts unixtimestamp eventtime createdat ",
    [TG_COLUMN_LABEL] = " label statelabel ",
    [TG_COLUMN_FEATURE] = " weight w rating ",
};
static const char numbered_features[] = " f feat feature edgefeat edgefeature ";
static const char feature_lists[] = " commaseparatedlistoffeatures features ";

typedef struct {
    char text[64];
} word;

static void drop_ending(word *name, const char *ending)
{
    const size_t length = strlen(name->text), tail = strlen(ending);
    if (length > tail && !strcmp(name->text + length - tail, ending)) name->text[length - tail] = '\0';
}

/* A unit in brackets, or RecBole's type. */
static bool begins_remark(const char *text)
{
    return *text == '(' || *text == '[' || !strcmp(text, ":token") || !strcmp(text, ":float");
}

/* "Time (s)" is "time". */
static word fold(const char *name)
{
    word folded = {{0}};
    for (size_t length = 0; *name && !begins_remark(name) && length + 1 < sizeof folded.text; name++)
        if (isalnum((unsigned char)*name) || (*name & 0x80))
            folded.text[length++] = (char)tolower((unsigned char)*name);
    return folded;
}

/* For the name of an event's end: "FromNodeId" is "from". Not for others, since "tid" is no time. */
static word fold_end(const char *name)
{
    word folded = fold(name);
    drop_ending(&folded, "id");
    drop_ending(&folded, "node");
    return folded;
}

static bool among(word name, const char *names)
{
    char spaced[sizeof name.text + 2];
    snprintf(spaced, sizeof spaced, " %s ", name.text);
    return strstr(names, spaced) != NULL;
}

bool tg_columns_is_id(const char *name)
{
    return among(fold_end(name), " id node vertex user item movie product ");
}

tg_column_kind tg_columns_usual_kind(const char *name)
{
    word folded = fold(name);
    if (among(folded, " extroll ")) return TG_COLUMN_SPLIT;
    for (tg_column_kind kind = TG_COLUMN_SOURCE; kind <= TG_COLUMN_FEATURE; kind++)
        if (among(kind <= TG_COLUMN_DESTINATION ? fold_end(name) : folded, usual_names[kind])) return kind;
    for (size_t end = strlen(folded.text); end && isdigit((unsigned char)folded.text[end - 1]);)
        folded.text[--end] = '\0';
    return among(folded, numbered_features) || among(folded, feature_lists) ? TG_COLUMN_FEATURE
                                                                            : TG_COLUMN_SKIP;
}

int tg_columns_find(const tg_column_kind *kinds, int count, tg_column_kind kind)
{
    for (int i = 0; i < count; i++)
        if (kinds[i] == kind) return i;
    return -1;
}

/* There must be one source, destination and time, or in a table about nodes one id. Only features,
 * categories, clocks and skipped columns come more than once. */
static tg_status check_kinds(const tg_column_kind *kinds, int count, const char *teller, bool nodes)
{
    for (tg_column_kind kind = TG_COLUMN_SOURCE; kind <= TG_COLUMN_ID; kind++) {
        const int first = tg_columns_find(kinds, count, kind);
        const int gap = tg_columns_find(kinds + first + 1, count - first - 1, kind);
        const bool end = kind <= TG_COLUMN_DESTINATION, id = kind == TG_COLUMN_ID;
        if (first >= 0 && (nodes ? end || kind == TG_COLUMN_SPLIT : id))
            return tg_fail(TG_BAD_INPUT, "%s: a table of %s has no column of the kind %s", teller,
                           nodes ? "nodes" : "events", tg_column_kind_names[kind]);
        if (first < 0 && (nodes ? id : end || kind == TG_COLUMN_TIME))
            return tg_fail(TG_BAD_INPUT, "%s doesn't say which column is %s", teller,
                           tg_column_kind_names[kind]);
        if (gap >= 0 && !tg_columns_is_field(kind))
            return tg_fail(TG_BAD_INPUT, "%s makes both column %d and column %d %s", teller, first + 1,
                           first + gap + 2, tg_column_kind_names[kind]);
    }
    if (tg_columns_find(kinds, count, TG_COLUMN_CLOCK) >= 0 &&
        tg_columns_find(kinds, count, TG_COLUMN_TIME) < 0)
        return tg_fail(TG_BAD_INPUT, "%s has a clock, but no time for it to go with", teller);
    return TG_OK;
}

tg_status tg_columns_from_header(const tg_text_row *header, tg_column_kind *kinds)
{
    int i_column = -1;
    bool has_j = false;
    for (int i = 0; i < header->count; i++) {
        kinds[i] = tg_columns_usual_kind(header->cells[i]);
        if (!strcasecmp(header->cells[i], "i")) i_column = i;
        has_j |= !strcasecmp(header->cells[i], "j");
    }
    if (i_column >= 0 && has_j) kinds[i_column] = TG_COLUMN_SOURCE; /* `i,j`, unlike `u,i` */
    return check_kinds(kinds, header->count, "the header", false);
}

bool tg_columns_name_two_sides(const char *source, const char *destination)
{
    return among(fold_end(source), " user ") && among(fold_end(destination), " item movie product ");
}

bool tg_columns_end_in_list(const tg_text_row *header)
{
    return header->filled && among(fold(header->cells[header->count - 1]), feature_lists);
}

bool tg_columns_end_in_jodie_list(const tg_text_row *header)
{
    return tg_columns_end_in_list(header) && !among(fold(header->cells[header->count - 1]), " features ");
}

/* A piece of `columns`, without the blanks around it. */
typedef struct {
    char text[256];
} piece;

/* Takes the text up to the next of `separators`, and leaves `*rest` there. */
static piece take_piece(const char **rest, const char *separators)
{
    const char *start = *rest + strspn(*rest, " ");
    size_t length = strcspn(start, separators);
    *rest = start + length;
    while (length && start[length - 1] == ' ') length--;
    piece taken;
    snprintf(taken.text, sizeof taken.text, "%.*s", (int)length, start);
    return taken;
}

static tg_status take_kind(const char **rest, const char *separators, const char *flag, tg_column_kind *kind)
{
    int index = 0;
    const tg_status status =
        tg_names_find(tg_column_kind_names, take_piece(rest, separators).text, flag, &index);
    *kind = (tg_column_kind)index;
    return status;
}

static tg_status parse_list(const char *list, const char *flag, tg_column_kind *kinds, int *count)
{
    *count = 0;
    do {
        tg_column_kind kind = TG_COLUMN_SKIP;
        const tg_status status = take_kind(&list, ",:", flag, &kind);
        if (status) return status;
        const piece repeat = *list == ':' ? take_piece(&list, ",") : (piece){":1"};
        char *end = NULL;
        const long times = strtol(repeat.text + 1, &end, 10);
        if (*end || times < 1 || times > TG_MAX_COLUMNS - *count)
            return tg_fail(TG_BAD_INPUT, "%s: '%s' is not a count that makes 1 to %s columns", flag,
                           repeat.text + 1, tg_count_text(TG_MAX_COLUMNS).text);
        for (long i = 0; i < times; i++) kinds[(*count)++] = kind;
    } while (*list++);
    return TG_OK;
}

tg_status tg_columns_from_list(const char *list, tg_column_kind *kinds, int *count)
{
    const tg_status status = parse_list(list, tg_spell_options("{columns}").text, kinds, count);
    return status ? status : check_kinds(kinds, *count, tg_spell_options("{columns}").text, false);
}

/* The exact name wins over one that differs in case. */
static tg_status pick(const tg_text_row *header, const char *name, const char *flag, tg_column_kind kind,
                      tg_column_kind *kinds)
{
    int found = 0, matches = 0;
    for (int exact = 1; exact >= 0 && !matches; exact--) {
        for (int i = 0; i < header->count; i++) {
            if ((exact ? strcmp : strcasecmp)(header->cells[i], name) != 0) continue;
            found = i;
            matches++;
        }
    }
    if (matches != 1)
        return tg_fail(TG_BAD_INPUT, "%s: the header has %s column named '%s'", flag,
                       matches ? "more than one" : "no", name);
    if (kinds[found] != TG_COLUMN_SKIP) return tg_fail(TG_BAD_INPUT, "%s: '%s' is picked twice", flag, name);
    kinds[found] = kind;
    return TG_OK;
}

static tg_status parse_picks(const char *picks, const char *flag, const tg_text_row *header,
                             tg_column_kind *kinds)
{
    for (int i = 0; i < header->count; i++) kinds[i] = TG_COLUMN_SKIP;
    do {
        tg_column_kind kind = TG_COLUMN_SKIP;
        tg_status status = take_kind(&picks, ",=", flag, &kind);
        if (!status && *picks != '=')
            status = tg_fail(TG_BAD_INPUT, "%s: write %s=NAME, as for the other columns", flag,
                             tg_column_kind_names[kind]);
        while (!status && (*picks == '=' || *picks == '+')) {
            picks++;
            status = pick(header, take_piece(&picks, ",+").text, flag, kind, kinds);
        }
        if (status) return status;
    } while (*picks++);
    return TG_OK;
}

tg_status tg_columns_from_picks(const char *picks, const tg_text_row *header, tg_column_kind *kinds)
{
    const tg_status status = parse_picks(picks, tg_spell_options("{columns}").text, header, kinds);
    return status ? status : check_kinds(kinds, header->count, tg_spell_options("{columns}").text, false);
}

tg_status tg_columns_of_nodes(const char *columns, const char *flag, const tg_text_row *header,
                              tg_column_kind *kinds, int *count)
{
    const bool picks = tg_columns_are_picks(columns);
    if (picks && !header) return tg_fail(TG_BAD_INPUT, "%s picks by name, but there is no header", flag);
    const tg_status status =
        picks ? parse_picks(columns, flag, header, kinds) : parse_list(columns, flag, kinds, count);
    return status ? status : check_kinds(kinds, picks ? header->count : *count, flag, true);
}

bool tg_columns_are_picks(const char *columns)
{
    return columns && strchr(columns, '=');
}

tg_status tg_columns_from_names(const char *columns, const tg_text_row *header, tg_column_kind *kinds)
{
    if (tg_columns_are_picks(columns)) return tg_columns_from_picks(columns, header, kinds);
    return tg_columns_from_header(header, kinds);
}

void tg_columns_write_list(const tg_column_kind *kinds, int count, char *list)
{
    for (int first = 0, end = 1; first < count; first = end++) {
        while (end < count && kinds[end] == kinds[first]) end++;
        list += sprintf(list, "%s%s", first ? "," : "", tg_column_kind_names[kinds[first]]);
        if (end - first > 1) list += sprintf(list, ":%d", end - first);
    }
}
