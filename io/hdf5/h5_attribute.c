/* Scalar attributes. */
#include "io/hdf5/h5.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Attributes stay in a group's header, under its checksum. Large ones would have none in a heap. */
void tg_h5_make_group(tg_h5_file *file, const char *path, size_t length)
{
    for (size_t end = 2; end <= length; end++) {
        if (end < length && path[end] != '/') continue;
        tg_path name;
        snprintf(name.text, sizeof name.text, "%.*s", (int)end, path);
        if (tg_h5_has(file, name.text)) continue;
        const hid_t creation = H5Pcreate(H5P_GROUP_CREATE);
        H5Pset_obj_track_times(creation, false);
        if (file->guarded) H5Pset_attr_phase_change(creation, UINT16_MAX, 0);
        const hid_t group = H5Gcreate2(file->id, name.text, H5P_DEFAULT, creation, H5P_DEFAULT);
        if (tg_h5_check(file, group, name.text)) H5Gclose(group);
        H5Pclose(creation);
    }
}

void tg_h5_set(tg_h5_file *file, const char *object, const char *name, hid_t type, const void *value)
{
    tg_h5_watch(file, "all ranks to write an attribute");
    tg_h5_make_group(file, object, strlen(object));
    const hid_t space = H5Screate(H5S_SCALAR), owner = H5Oopen(file->id, object, H5P_DEFAULT);
    const hid_t attribute = H5Acreate2(owner, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
    if (tg_h5_check(file, attribute, name)) {
        tg_h5_check(file, H5Awrite(attribute, type, value), name);
        H5Aclose(attribute);
    }
    H5Oclose(owner);
    H5Sclose(space);
    tg_h5_unwatch(file);
}

void tg_h5_set_integer(tg_h5_file *file, const char *object, const char *name, int64_t value)
{
    tg_h5_set(file, object, name, H5T_NATIVE_INT64, &value);
}

static void set_real(tg_h5_file *file, const char *object, const char *name, double value)
{
    tg_h5_set(file, object, name, H5T_NATIVE_DOUBLE, &value);
}

void tg_h5_set_text(tg_h5_file *file, const char *object, const char *name, const char *text)
{
    const hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, strlen(text) + 1);
    H5Tset_cset(type, H5T_CSET_UTF8);
    tg_h5_set(file, object, name, type, text);
    H5Tclose(type);
}

/* As h5py stores a bool. The caller closes it. */
static hid_t boolean_type(void)
{
    const hid_t type = H5Tenum_create(H5T_NATIVE_INT8);
    H5Tenum_insert(type, "FALSE", &(int8_t){0});
    H5Tenum_insert(type, "TRUE", &(int8_t){1});
    return type;
}

static void set_boolean(tg_h5_file *file, const char *object, const char *name, bool value)
{
    const hid_t type = boolean_type();
    tg_h5_set(file, object, name, type, &(uint8_t){value});
    H5Tclose(type);
}

void tg_h5_set_all(tg_h5_file *file, const char *object, const json_t *values)
{
    const char *name = NULL;
    json_t *value = NULL;
    json_object_foreach ((json_t *)values, name, value) {
        if (json_is_integer(value)) tg_h5_set_integer(file, object, name, json_integer_value(value));
        if (json_is_boolean(value)) set_boolean(file, object, name, json_is_true(value));
        if (json_is_real(value)) set_real(file, object, name, json_real_value(value));
        if (json_is_string(value)) tg_h5_set_text(file, object, name, json_string_value(value));
    }
}

bool tg_h5_has_attribute(const tg_h5_file *file, const char *object, const char *name)
{
    return H5Aexists_by_name(file->id, object, name, H5P_DEFAULT) > 0;
}

/* Opens an attribute that holds one string if `text`, else one number. Negative if there is none such. */
static hid_t open_single(tg_h5_file *file, const char *object, const char *name, bool text)
{
    if (file->status || !tg_h5_has_attribute(file, object, name)) return H5I_INVALID_HID;
    const hid_t attribute = H5Aopen_by_name(file->id, object, name, H5P_DEFAULT, H5P_DEFAULT);
    if (!tg_h5_check(file, attribute, name)) return H5I_INVALID_HID;
    const hid_t space = H5Aget_space(attribute), type = H5Aget_type(attribute);
    const H5T_class_t kind = H5Tget_class(type);
    const bool fits = H5Sget_simple_extent_npoints(space) == 1 &&
                      (text ? kind == H5T_STRING : kind == H5T_INTEGER || kind == H5T_FLOAT);
    H5Tclose(type);
    H5Sclose(space);
    if (fits) return attribute;
    H5Aclose(attribute);
    file->status = tg_fail(TG_BAD_INPUT, "%s: the attribute %s must be one %s", file->path.text, name,
                           text ? "string" : "number");
    return H5I_INVALID_HID;
}

bool tg_h5_get(tg_h5_file *file, const char *object, const char *name, hid_t type, void *value)
{
    const hid_t attribute = open_single(file, object, name, false);
    if (attribute < 0) return false;
    const bool read = tg_h5_check(file, H5Aread(attribute, type, value), name);
    H5Aclose(attribute);
    return read;
}

bool tg_h5_get_text(tg_h5_file *file, const char *object, const char *name, char *text, size_t size)
{
    const hid_t attribute = open_single(file, object, name, true);
    if (attribute < 0) return false;
    const hid_t type = H5Aget_type(attribute);
    bool read = false;
    if (H5Tis_variable_str(type) > 0) {
        char *held = NULL;
        read = tg_h5_check(file, H5Aread(attribute, type, (void *)&held), name);
        snprintf(text, size, "%s", held ? held : "");
        H5free_memory(held);
    } else {
        const hid_t wanted = H5Tcopy(type);
        H5Tset_size(wanted, size);
        H5Tset_strpad(wanted, H5T_STR_NULLTERM);
        read = tg_h5_check(file, H5Aread(attribute, wanted, text), name);
        H5Tclose(wanted);
    }
    H5Tclose(type);
    H5Aclose(attribute);
    return read;
}

static json_t *get_json(tg_h5_file *file, const char *object, const char *name, H5T_class_t kind)
{
    char text[PATH_MAX];
    int64_t integer = 0;
    double real = 0;
    if (kind == H5T_STRING && tg_h5_get_text(file, object, name, text, sizeof text)) return json_string(text);
    if (kind == H5T_FLOAT && tg_h5_get(file, object, name, H5T_NATIVE_DOUBLE, &real)) return json_real(real);
    if (kind == H5T_INTEGER && tg_h5_get(file, object, name, H5T_NATIVE_INT64, &integer))
        return json_integer(integer);
    return NULL;
}

/* NULL for any other enumeration. */
static json_t *get_boolean(hid_t attribute, hid_t stored)
{
    const hid_t type = boolean_type();
    int8_t value = 0;
    const bool read = H5Tequal(stored, type) > 0 && H5Aread(attribute, type, &value) >= 0;
    H5Tclose(type);
    return read ? json_boolean(value) : NULL;
}

json_t *tg_h5_get_all(tg_h5_file *file, const char *object)
{
    json_t *values = json_object();
    for (hsize_t i = 0;; i++) {
        const hid_t attribute =
            H5Aopen_by_idx(file->id, object, H5_INDEX_NAME, H5_ITER_INC, i, H5P_DEFAULT, H5P_DEFAULT);
        if (attribute < 0) return values;
        char name[128] = "";
        H5Aget_name(attribute, sizeof name, name);
        const hid_t space = H5Aget_space(attribute), type = H5Aget_type(attribute);
        const H5T_class_t kind = H5Tget_class(type);
        if (H5Sget_simple_extent_npoints(space) == 1)
            json_object_set_new(values, name,
                                kind == H5T_ENUM ? get_boolean(attribute, type)
                                                 : get_json(file, object, name, kind));
        H5Tclose(type);
        H5Sclose(space);
        H5Aclose(attribute);
    }
}
