/* A descriptor is the C runtime's, which is what Python has. */
#include "base/os/disk.h"

#include <errno.h>
#include <fcntl.h>
#include <io.h>
#include <windows.h>

static HANDLE handle_of(int file)
{
    return (HANDLE)_get_osfhandle(file); /* NOLINT(performance-no-int-to-ptr) */
}

static bool find_spill_folder(wchar_t folder[MAX_PATH])
{
    DWORD length = GetEnvironmentVariableW(L"PYNN_SPILL_DIR", folder, MAX_PATH);
    if (length == 0 && GetLastError() == ERROR_ENVVAR_NOT_FOUND) {
        length = GetTempPathW(MAX_PATH, folder);
    }
    return length > 0 && length < MAX_PATH;
}

/* The file has a name until its mapping ends, but no other program may open it. */
int pynn_disk_create_spill(size_t size)
{
    wchar_t folder[MAX_PATH];
    wchar_t path[MAX_PATH];
    ULARGE_INTEGER room;
    if (!find_spill_folder(folder) || !GetDiskFreeSpaceExW(folder, &room, NULL, NULL) ||
        room.QuadPart / 2 < size || GetTempFileNameW(folder, L"pyn", 0, path) == 0) {
        return -1;
    }
    int file = _wopen(path, _O_RDWR | _O_BINARY | _O_TEMPORARY | _O_NOINHERIT);
    if (file < 0) {
        DeleteFileW(path);
    }
    return file;
}

int64_t pynn_disk_read(int file, void *bytes, size_t size, size_t offset)
{
    OVERLAPPED position = {.Offset = (DWORD)offset, .OffsetHigh = (DWORD)((uint64_t)offset >> 32)};
    DWORD count = 0;
    if (!ReadFile(handle_of(file), bytes, (DWORD)size, &count, &position) &&
        GetLastError() != ERROR_HANDLE_EOF) {
        errno = EIO;
        return -1;
    }
    return count;
}

int64_t pynn_disk_append(int file, const void *bytes, size_t size)
{
    return _write(file, bytes, (unsigned)size);
}

size_t pynn_disk_copy(int from, int to, size_t size)
{
    (void)from;
    (void)to;
    (void)size;
    return 0;
}

void *pynn_disk_map(int file, size_t size, const void *address)
{
    HANDLE mapping = address == NULL
                         ? CreateFileMappingW(handle_of(file), NULL, PAGE_WRITECOPY, 0, 0, NULL)
                         : NULL;
    if (mapping == NULL) {
        return NULL;
    }
    void *pages = MapViewOfFile(mapping, FILE_MAP_COPY, 0, 0, size);
    CloseHandle(mapping);
    return pages;
}

void pynn_disk_close(int file)
{
    _close(file);
}
