#include "base/memory_limits.h"

#include <limits.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/text.h"

static const double kibibyte = 1024;

static FILE *open_in(const char *folder, const char *name)
{
    char path[PATH_MAX];
    return snprintf(path, sizeof path, "%s/%s", folder, name) < PATH_MAX ? fopen(path, "re") : NULL;
}

/* The number after `key` at the start of a line of a file. */
static double read_number(const char *folder, const char *name, const char *key, double absent)
{
    FILE *file = open_in(folder, name);
    if (!file) return absent;
    char line[256], *end = NULL;
    bool found = false;
    while (!found && fgets(line, sizeof line, file)) found = !strncmp(line, key, strlen(key));
    fclose(file);
    const double number = found ? strtod(line + strlen(key), &end) : 0;
    return found && end > line + strlen(key) ? number : absent;
}

double tg_memory_in_use(void)
{
    return kibibyte * read_number("/proc/self", "status", "RssAnon:", 0);
}

/* ---- Cgroups ---- */

typedef struct {
    const char *proc;
    double host, swap;
    tg_memory_limits limits;
} search;

/* Of a list with commas, which this takes apart. */
static bool lists_memory(char *list)
{
    while (list)
        if (!strcmp(strsep(&list, ",\n"), "memory")) return true;
    return false;
}

/* Version 1 limits memory and swap together, and version 2 each by itself. */
static void add_group(search *s, const char *folder, int version)
{
    const double memory =
        read_number(folder, version == 1 ? "memory.limit_in_bytes" : "memory.max", "", INFINITY);
    const double with_swap = version == 1 ? read_number(folder, "memory.memsw.limit_in_bytes", "", INFINITY)
                                          : memory + read_number(folder, "memory.swap.max", "", INFINITY);
    const double bytes = fmin(memory + s->swap, with_swap);
    struct stat facts;
    if (bytes >= s->host || s->limits.count == TG_MOST_MEMORY_LIMITS || stat(folder, &facts)) return;
    tg_memory_limit *limit = &s->limits.at[s->limits.count++];
    *limit = (tg_memory_limit){bytes, .group = facts.st_ino};
    snprintf(limit->text, sizeof limit->text, "the cgroup %.180s allows %.24s%s", folder,
             tg_bytes_text(bytes).text, bytes > memory ? " with swap" : "");
}

/* If this line of mountinfo shows `group`, adds that and the groups above it. A line has the fields
 * "ID PARENT DEVICE ROOT MOUNT_POINT ... - TYPE SOURCE OPTIONS". */
static bool add_mounted_groups(search *s, char *line, const char *group, int version)
{
    const char *type = version == 1 ? " - cgroup " : " - cgroup2 ";
    if (!strstr(line, type) || (version == 1 && !lists_memory(strrchr(line, ' ') + 1))) return false;
    for (int field = 0; field < 3; field++) strsep(&line, " ");
    const char *root = strsep(&line, " "), *mount_point = strsep(&line, " ");
    if (!root || !mount_point) return false;
    const size_t hidden = strcmp(root, "/") ? strlen(root) : 0;
    if (strncmp(group, root, hidden) != 0 || (group[hidden] && group[hidden] != '/') || strstr(group, "/.."))
        return false;

    char folder[PATH_MAX];
    if (snprintf(folder, sizeof folder, "%s%s", mount_point, strcmp(group, "/") ? group + hidden : "") >=
        PATH_MAX)
        return false;
    for (char *end = strchr(folder, 0); end; end = strrchr(folder + strlen(mount_point), '/')) {
        *end = '\0';
        add_group(s, folder, version);
    }
    return true;
}

static void add_groups(search *s, const char *group, int version)
{
    FILE *mounts = open_in(s->proc, "self/mountinfo");
    if (!mounts) return;
    char line[2 * PATH_MAX];
    for (bool found = false; !found && fgets(line, sizeof line, mounts);)
        found = add_mounted_groups(s, line, group, version);
    fclose(mounts);
}

/* A line is "ID:CONTROLLERS:GROUP", without controllers in version 2. */
static void add_hierarchies(search *s)
{
    FILE *memberships = open_in(s->proc, "self/cgroup");
    if (!memberships) return;
    for (char line[PATH_MAX]; fgets(line, sizeof line, memberships);) {
        char *rest = line;
        strsep(&rest, ":");
        char *controllers = strsep(&rest, ":");
        const char *group = strsep(&rest, "\n");
        if (!controllers || !group) continue;
        const int version = *controllers ? 1 : 2;
        if (version == 2 || lists_memory(controllers)) add_groups(s, group, version);
    }
    fclose(memberships);
}

tg_memory_limits tg_memory_limits_find(void)
{
    const char *named = getenv("TGPIPE_PROC");
    search s = {.proc = named ? named : "/proc"};
    s.swap = kibibyte * read_number(s.proc, "meminfo", "SwapTotal:", 0);
    s.host = kibibyte * read_number(s.proc, "meminfo", "MemTotal:", INFINITY) + s.swap;
    if (isfinite(s.host)) {
        tg_memory_limit *host = &s.limits.at[s.limits.count++];
        host->bytes = s.host;
        snprintf(host->text, sizeof host->text, "the host has %s%s", tg_bytes_text(s.host).text,
                 s.swap > 0 ? " with swap" : "");
    }
    add_hierarchies(&s);
    return s.limits;
}
