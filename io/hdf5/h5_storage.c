#include "io/hdf5/h5_storage.h"

#include <errno.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/text.h"

/* The bytes of the file that holds a contiguous array, which may be behind an external link. */
typedef struct {
    int descriptor; /* HDF5's own */
    off_t start;    /* of the array */
    off_t base;     /* from which HDF5's addresses count */
} raw_file;

/* Returns whether the array is contiguous, in a plain file that is only read and has 64-bit addresses. */
static bool find_raw(const tg_h5_array *array, raw_file *raw)
{
    const haddr_t start = H5Dget_offset(array->id);
    if (array->file->writing || start == HADDR_UNDEF || !H5Dget_storage_size(array->id)) return false;
    const hid_t home = H5Iget_file_id(array->id);
    const hid_t access = H5Fget_access_plist(home), creation = H5Fget_create_plist(home);
    void *handle = NULL;
    hsize_t base = 0;
    size_t address_bytes = 0, length_bytes = 0;
    H5Pget_userblock(creation, &base);
    H5Pget_sizes(creation, &address_bytes, &length_bytes);
    const bool found = address_bytes == sizeof(uint64_t) && length_bytes == sizeof(uint64_t) &&
                       H5Pget_driver(access) == H5FD_SEC2 && H5Fget_vfd_handle(home, access, &handle) >= 0;
    if (found) *raw = (raw_file){*(const int *)handle, (off_t)start, (off_t)base};
    H5Pclose(creation);
    H5Pclose(access);
    H5Idec_ref(home);
    return found;
}

/* ---- Storage that was never written ---- */

/* An array may stand for its fill value if it is this small, or if one part in so many is written. */
enum { SMALL_BYTES = 1 << 24, LEAST_WRITTEN_PART = 16 };

/* A file system that can't tell has no holes. */
static double bytes_outside_holes(const raw_file *raw, off_t size)
{
    const off_t position = lseek(raw->descriptor, 0, SEEK_CUR), end = raw->start + size;
    off_t bytes = 0;
    for (off_t at = raw->start; at < end;) {
        const off_t data = lseek(raw->descriptor, at, SEEK_DATA);
        if (data >= end || (data < 0 && errno == ENXIO)) break;
        const off_t hole = data < 0 ? -1 : lseek(raw->descriptor, data, SEEK_HOLE);
        const off_t from = data < 0 ? at : data;
        at = hole <= data || hole > end ? end : hole;
        bytes += at - from;
    }
    lseek(raw->descriptor, position, SEEK_SET);
    return (double)bytes;
}

static double items_in_chunks(const tg_h5_array *array, hid_t creation, hid_t space)
{
    hsize_t extent[H5S_MAX_RANK], chunks = H5Dget_storage_size(array->id); /* there are no more than bytes */
#if H5_VERSION_GE(1, 10, 5)
    H5Dget_num_chunks(array->id, space, &chunks);
#else
    (void)space;
#endif
    double items = (double)chunks;
    for (int axis = H5Pget_chunk(creation, H5S_MAX_RANK, extent); axis-- > 0;) items *= (double)extent[axis];
    return items;
}

static double items_in_sources(hid_t creation)
{
    size_t sources = 0;
    double items = 0;
    H5Pget_virtual_count(creation, &sources);
    for (size_t i = 0; i < sources; i++) {
        const hid_t space = H5Pget_virtual_vspace(creation, i);
        items += (double)(hsize_t)H5Sget_select_npoints(space); /* huge for an unlimited one */
        H5Sclose(space);
    }
    return items;
}

static double written_bytes(const tg_h5_array *array, double item_bytes, bool holes)
{
    const hid_t creation = H5Dget_create_plist(array->id), space = H5Dget_space(array->id);
    const H5D_layout_t layout = H5Pget_layout(creation);
    raw_file raw;
    const double bytes = layout == H5D_CHUNKED   ? item_bytes * items_in_chunks(array, creation, space)
                         : layout == H5D_VIRTUAL ? item_bytes * items_in_sources(creation)
                         : holes && find_raw(array, &raw)
                             ? bytes_outside_holes(&raw, (off_t)H5Dget_storage_size(array->id))
                             : (double)H5Dget_storage_size(array->id);
    H5Sclose(space);
    H5Pclose(creation);
    return bytes;
}

tg_status tg_h5_check_stored(const tg_h5_array *array, bool holes)
{
    tg_h5_file *file = array->file;
    if (file->status) return file->status;
    const hid_t type = H5Dget_type(array->id);
    const double item_bytes = (double)H5Tget_size(type);
    H5Tclose(type);
    const double declared = item_bytes * (double)(hsize_t)array->rows * (double)(hsize_t)array->columns;
    if (declared <= SMALL_BYTES) return TG_OK;
    const double written = written_bytes(array, item_bytes, holes);
    if (written * LEAST_WRITTEN_PART < declared)
        file->status = tg_fail(TG_BAD_INPUT, "%s: %s declares %s rows (%s), but only %s of it was written",
                               file->path.text, array->name, tg_count_text(array->rows).text,
                               tg_bytes_text(declared).text, tg_bytes_text(written).text);
    return file->status;
}

/* ---- The global heap ----
 *
 * HDF5 keeps variable-length strings in collections without a checksum, and overruns its buffers or loops for
 * ever on a damaged one. These are its structures, from "HDF5 File Format Specification", all little-endian.
 */

typedef struct __attribute__((packed)) {
    uint32_t length;
    uint64_t collection; /* its address, or 0 for no string */
    uint32_t index;
} heap_reference;

typedef struct {
    char signature[8];
    uint64_t size;
} heap_header;

typedef struct {
    uint16_t index; /* 0 for the free space, whose size includes this header */
    uint16_t unused[3];
    uint64_t size;
} heap_object;

enum { HEAP_INDICES = 1 << 16, HEAP_ALIGNMENT = 8, LEAST_COLLECTION = 4096 };

typedef struct {
    raw_file raw;
    uint64_t file_bytes;
    /* By index: the collection that was last seen to have such an object, and its size. */
    struct heap_entry {
        uint64_t collection, size;
    } * objects;
} heap;

static bool read_at(const heap *h, uint64_t offset, void *bytes, size_t size)
{
    return pread(h->raw.descriptor, bytes, size, (off_t)offset) == (ssize_t)size;
}

/* Returns whether the objects tile the collection. It is read through a window, as it may be of any size. */
static bool list_objects(heap *h, uint64_t address)
{
    char window[1 << 14];
    heap_header header;
    const uint64_t start = (uint64_t)h->raw.base + address;
    if (address > h->file_bytes || !read_at(h, start, &header, sizeof header) ||
        memcmp(header.signature, "GCOL\1\0\0", sizeof header.signature) != 0 ||
        header.size < LEAST_COLLECTION || header.size > h->file_bytes - start)
        return false;
    uint64_t at = sizeof header, window_begin = 0, window_end = 0;
    for (heap_object object; at + sizeof object <= header.size;) {
        if (at + sizeof object > window_end) {
            window_begin = at;
            window_end = at + sizeof window < header.size ? at + sizeof window : header.size;
            if (!read_at(h, start + at, window, window_end - at)) return false;
        }
        memcpy(&object, window + (at - window_begin), sizeof object);
        if (object.size > header.size || (!object.index && object.size < sizeof object)) return false;
        h->objects[object.index] = (struct heap_entry){address, object.size};
        at += object.index ? sizeof object + (uint64_t)tg_round_up((int64_t)object.size, HEAP_ALIGNMENT)
                           : object.size;
    }
    return at <= header.size;
}

static bool is_sound(heap *h, heap_reference string)
{
    if (!string.collection) return !string.length;
    if (!string.index || string.index >= HEAP_INDICES) return false;
    const struct heap_entry *object = &h->objects[string.index];
    if (object->collection != string.collection && !list_objects(h, string.collection)) return false;
    return object->collection == string.collection && object->size == string.length;
}

tg_status tg_h5_check_heap(const tg_h5_array *array, int64_t first, int64_t count)
{
    tg_h5_file *file = array->file;
    heap h = {0};
    struct stat facts;
    if (file->status || !find_raw(array, &h.raw) || fstat(h.raw.descriptor, &facts)) return file->status;
    h.file_bytes = (uint64_t)facts.st_size;
    tg_arena arena = {0};
    h.objects = tg_arena_take(&arena, HEAP_INDICES, sizeof *h.objects);
    heap_reference *strings = tg_arena_take(&arena, count, sizeof *strings);
    file->status = tg_arena_status(&arena, array->name);
    bool sound = file->status || read_at(&h, (uint64_t)h.raw.start + (uint64_t)first * sizeof *strings,
                                         strings, (size_t)count * sizeof *strings);
    for (int64_t i = 0; !file->status && sound && i < count; i++) sound = is_sound(&h, strings[i]);
    if (!sound)
        file->status = tg_fail(TG_BAD_INPUT, "cannot read %s in %s: the heap of its strings is broken",
                               array->name, file->path.text);
    tg_arena_release(&arena);
    return file->status;
}
