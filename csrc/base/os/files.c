#include "base/os/files.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static pynn_status refuse_opening(pynn_error *error)
{
    return errno == ENOENT
               ? pynn_fail(error, PYNN_ERROR_INPUT, "there is no such file")
               : pynn_fail(error, PYNN_ERROR_INPUT, "it cannot be opened (system error %d)", errno);
}

/* The kind is checked before opening too, which for a device may have effects of its own. */
pynn_status pynn_open_regular(const char *path, pynn_open_file *file, pynn_error *error)
{
    struct stat status;
    if (stat(path, &status) != 0) {
        return refuse_opening(error);
    }
    if (S_ISREG(status.st_mode)) {
        int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
        if (descriptor < 0) {
            return refuse_opening(error);
        }
        if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
            *file = (pynn_open_file){descriptor,
                                     (size_t)status.st_size,
                                     {(uint64_t)status.st_dev, (uint64_t)status.st_ino}};
            return PYNN_OK;
        }
        close(descriptor);
    }
    return pynn_fail(error, PYNN_ERROR_INPUT, "it is not a regular file");
}

void pynn_close_file(const pynn_open_file *file)
{
    close(file->descriptor);
}

/* The length of a path up to and with its last slash. */
static size_t folder_length(const char *path)
{
    const char *slash = strrchr(path, '/');
    return slash != NULL ? (size_t)(slash - path) + 1 : 0;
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
static bool resolve(const char *model, const char *location, char resolved[PATH_MAX])
{
    char path[PATH_MAX];
    int length = snprintf(path, sizeof path, "%.*s%s", (int)folder_length(model), model, location);
    errno = ENAMETOOLONG;
    return length >= 0 && length < PATH_MAX && realpath(path, resolved) != NULL;
}

static pynn_status open_beside(const char *model, const char *location, pynn_open_file *file,
                               pynn_error *error)
{
    if (location[0] == '/' || goes_up(location)) {
        return pynn_fail(error, PYNN_ERROR_FORMAT, "a model may name only files in its own folder");
    }
    char folder[PATH_MAX];
    char target[PATH_MAX];
    char data[PATH_MAX];
    if (!resolve(model, ".", folder) || realpath(model, target) == NULL ||
        !resolve(model, location, data)) {
        refuse_opening(error);
        return pynn_error_append(error, "; it belongs in the model's folder");
    }
    size_t length = strcmp(folder, "/") != 0 ? strlen(folder) : 0;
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
