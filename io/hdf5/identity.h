/* Whether a data set is the one that a run used. A longer file with the same start is.
 * All collective, with an agreed status: each rank reads a share of the file. */
#pragma once

#include "io/hdf5/dataset.h"
#include "io/hdf5/provenance.h"

/* Fingerprints what the data set holds besides endpoints and times. Its stored negatives count if they are
 * used. Values count, and not the types that they are stored in. */
tg_status tg_contents_find(tg_contents *contents, tg_dataset *dataset, bool negatives, const tg_comm *comm);

/* Makes `identity` that of more of the data set's events and nodes, reading only those. */
tg_status tg_identity_extend(tg_data_identity *identity, tg_dataset *dataset, tg_event events, tg_node nodes,
                             const tg_comm *comm);

/* Refuses a data set whose first events and nodes aren't those of `identity`, and says what differs. Contents
 * that `identity` doesn't know aren't compared. */
tg_status tg_identity_check(const tg_data_identity *identity, tg_dataset *dataset, const tg_comm *comm);

/* The same, after which the data set ends where it did then, and has that split. */
tg_status tg_identity_adopt(const tg_data_identity *identity, tg_dataset *dataset, const tg_comm *comm);
