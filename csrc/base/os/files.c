#include "base/os/files.h"

#include "base/os/disk.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

static pynn_status refuse_opening(pynn_error *error)
{
    return errno == ENOENT
               ? pynn_fail(error, PYNN_ERROR_INPUT, "there is no such file")
               : pynn_fail(error, PYNN_ERROR_INPUT, "it cannot be opened (system error %d)", errno);
}

pynn_status pynn_open_regular(const char *path, pynn_open_file *file, pynn_error *error)
{
    errno = 0;
    if (pynn_disk_open(path, file)) {
        return PYNN_OK;
    }
    return errno != 0 ? refuse_opening(error)
                      : pynn_fail(error, PYNN_ERROR_INPUT, "it is not a regular file");
}

void pynn_close_file(const pynn_open_file *file)
{
    pynn_disk_close(file->descriptor);
}

/* The length of a path up to and with its last separator. */
static size_t folder_length(const char *path)
{
    size_t length = strlen(path);
    while (length > 0 && strchr(PYNN_SEPARATORS, path[length - 1]) == NULL) {
        length--;
    }
    return length;
}

/* On Windows a colon names a drive, or a hidden stream of a file. */
static bool is_absolute(const char *location)
{
    return location[0] == '/' || location[0] == '\\' ||
           (strchr(PYNN_SEPARATORS, ':') != NULL && strchr(location, ':') != NULL);
}

static bool goes_up(const char *location)
{
    for (size_t length; *location != '\0'; location += length + (location[length] != '\0')) {
        length = strcspn(location, "/\\");
        if (length == 2 && strncmp(location, "..", 2) == 0) {
            return true;
        }
    }
    return false;
}

/* The path without links of a location in the model's folder. */
static bool resolve(const char *model, const char *location, char resolved[PYNN_LONGEST_PATH])
{
    char path[PYNN_LONGEST_PATH];
    int length = snprintf(path, sizeof path, "%.*s%s", (int)folder_length(model), model, location);
    errno = ENAMETOOLONG;
    return length >= 0 && length < PYNN_LONGEST_PATH && pynn_disk_real_path(path, resolved);
}

static pynn_status open_beside(const char *model, const char *location, pynn_open_file *file,
                               pynn_error *error)
{
    if (is_absolute(location) || goes_up(location)) {
        return pynn_fail(error, PYNN_ERROR_FORMAT, "a model may name only files in its own folder");
    }
    char folder[PYNN_LONGEST_PATH];
    char target[PYNN_LONGEST_PATH];
    char data[PYNN_LONGEST_PATH];
    if (!resolve(model, ".", folder) || !pynn_disk_real_path(model, target) ||
        !resolve(model, location, data)) {
        refuse_opening(error);
        return pynn_error_append(error, "; it belongs in the model's folder");
    }
    size_t length = strlen(folder);
    length -= folder[length - 1] == '/'; /* as a root does */
    bool inside =
        strncmp(data, folder, length) == 0 && (data[length] == '/' || data[length] == '\0');
    length = folder_length(target);
    if (!inside && (folder_length(data) != length || strncmp(data, target, length) != 0)) {
        return pynn_fail(error, PYNN_ERROR_FORMAT,
                         "that is a link which leads out of the model's folder");
    }
    return pynn_open_regular(data, file, error);
}

pynn_status pynn_open_beside(const char *model, const char *location, pynn_open_file *file,
                             pynn_error *error)
{
    if (open_beside(model, location, file, error) != PYNN_OK) {
        return error->status = PYNN_ERROR_FORMAT;
    }
    return PYNN_OK;
}
