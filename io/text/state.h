/* An import or an append under way, and its stages in their order. */
#pragma once

#include "io/text/jumps.h"

#include "io/text/bundle.h"
#include "io/text/schema.h"
#include "io/text/staging.h"

/* The data set that events are added to. All zero for an import. */
typedef struct {
    tg_dataset_shape shape;
    tg_stamp last;
    int32_t known_ids[2]; /* the first codes of the staging's dictionaries are its nodes' */
    uint8_t *sides;       /* by node */
    int32_t classes;      /* how many words its labels have */
    bool rounds_labels;
    bool numbered; /* it has no names, so an id is a node's number */
    const tg_open_dataset
        *open; /* if nothing is to be written; its ids are then not in the staging's dictionaries */
} tg_base;

/* Nodes are numbered by first appearance in time order, so later events never change a number. */
typedef struct {
    tg_node count;
    tg_node training;     /* the nodes of the training events are those below this */
    uint32_t *numbers[2]; /* by side, then code: the number plus one */
    tg_node first_named;  /* the nodes of an open base have no names here */
    const char **names;   /* by node from that one on; NULL for a numbered base */
    uint8_t *sides;
} tg_numbering;

/* Start with `settings` and `output` set, and the rest zero. */
typedef struct {
    tg_import_settings settings; /* with what a base adds */
    const char *output;
    tg_base base;
    tg_dictionary inputs; /* of the base and of this import, each as "DIGEST NAME" */

    tg_import_schema edges;
    tg_staging staging;
    tg_jumps jumps;
    tg_dictionary classes; /* the labels, if they are words; a label is its word's code */
    bool has_splits;
    tg_path node_sibling; /* the latest input's array of node features, or empty */
    tg_dictionary label_files;
    int64_t training; /* the events that means and scales are fitted on */

    tg_numbering nodes;
    tg_import_schema node_schemas[TG_NODE_FILES];
    int64_t *node_rows[TG_NODE_FILES]; /* by new node: its row of that schema's spool, or -1 */
    tg_arena arena;
} tg_import_state;

/* The groups that record the schemas, and the flags that name the files and their columns. */
#define TG_IMPORT_GROUP "/import"
#define TG_CLASSES_ARRAY TG_IMPORT_GROUP "/classes"
typedef struct {
    const char *group, *flag, *columns_flag;
} tg_node_file_names;
extern const tg_node_file_names tg_node_files[TG_NODE_FILES];

/* Whether new labels with fractions are rounded to float32, to be of the same classes as those that the data
 * set has: if an import by an earlier release rounded those, or its user stored them so. */
bool tg_import_rounds_labels(tg_h5_file *file, const tg_dataset_shape *shape);

/* For an append: starts from the data set `output`. */
tg_status tg_import_load_base(tg_import_state *import);

/* Stages the events of every input, which may be none in all. */
tg_status tg_import_read_events(tg_import_state *import);

/* Has a table's labels read as the earlier ones were; or if it has the first, as words if they are. */
void tg_import_expect_labels(tg_import_state *import, tg_table_layout *layout);

/* For an append, once the nodes are numbered: finds the events at the data set's last time that it has
 * already. With `late` drop they are left out. */
tg_status tg_import_drop_overlap(tg_import_state *import);

/* These need the events sorted. Labels come before numbering, and node features after it. */
tg_status tg_import_read_labels(tg_import_state *import);
tg_status tg_import_number_nodes(tg_import_state *import);
tg_status tg_import_read_node_features(tg_import_state *import);

/* Replaces `output`, and gives its shape. */
tg_status tg_import_write(tg_import_state *import, tg_dataset_shape *shape);

/* Or, for an open base, fills `rows`. */
tg_status tg_import_collect(const tg_import_state *import, tg_new_rows *rows);

/* Where spools go: beside the output, or with NULL in memory. */
static inline const char *tg_import_spool_place(const tg_import_state *import)
{
    return import->base.open ? NULL : import->output;
}

/* Whether that file of features is about `node`, once the nodes are numbered. */
static inline bool tg_import_describes(const tg_import_state *import, tg_node_file kind, tg_node node)
{
    return kind == TG_OF_NODES || !import->nodes.sides ||
           import->nodes.sides[node - import->nodes.first_named] == (kind == TG_OF_DESTINATIONS);
}

/* Refuses a file to read that is the output. */
tg_status tg_import_check_source(const tg_import_state *import, const char *path);

/* The settings for a further table about nodes: those of the user's that aren't about one file's form. */
tg_import_settings tg_import_side_settings(const tg_import_state *import, const char *path,
                                           const char *columns);

/* Whether a further table failed only for having no rows, in an append, where a day may bring none. Says so.
 */
bool tg_import_passes_empty(const tg_import_state *import, const tg_table_layout *layout);
