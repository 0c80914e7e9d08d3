/* A matrix of numbers in a file of NumPy (.npy) or PyTorch (.pt), read by rows and never whole. */
#pragma once

#include "base/arena.h"

typedef enum { TG_NUMBER_FLOAT, TG_NUMBER_BFLOAT, TG_NUMBER_SIGNED, TG_NUMBER_UNSIGNED } tg_number_kind;

/* What a file's header says. A vector is a matrix of one column. */
typedef struct {
    tg_number_kind kind;
    int bytes; /* of a number */
    bool big_endian;
    int rank;
    int64_t extents[2], strides[2]; /* strides count numbers */
    int64_t start, end;             /* the place in the file of the first number, and of the storage's end */
} tg_array_form;

/* `tg_array_file array = {0}` is a closed one. */
typedef struct {
    const char *path; /* borrowed; NULL while closed */
    int descriptor;
    tg_array_form form;
    int64_t rows;
    int columns;
    float *window; /* rows [first, first + held), of at most `capacity` */
    int64_t first, held, capacity;
    unsigned char *raw;
    tg_arena arena;
} tg_array_file;

/* Whether the name is that of an array, and not of text. */
bool tg_array_is_named(const char *path);

/* Close `array` whatever the status. */
tg_status tg_array_open(tg_array_file *array, const char *path);
void tg_array_close(tg_array_file *array);

/* Points `*values` at a row, until the next call. They needn't be finite. Rows in order are read ahead. */
tg_status tg_array_row(tg_array_file *array, int64_t row, const float **values);

tg_status tg_array_is_zero(tg_array_file *array, bool *zero);

/* For the two formats. `head` is the file's first `size` bytes, and a NUL. A failure's message leaves the
 * file to the caller. */
tg_status tg_npy_describe(const char *head, size_t size, tg_array_form *form);
tg_status tg_torch_describe(int descriptor, const char *head, size_t size, tg_array_form *form);
