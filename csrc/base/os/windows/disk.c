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

static void replace(wchar_t *text, wchar_t old, wchar_t new)
{
    for (; *text != 0; text++) {
        *text = *text == old ? new : *text;
    }
}

/* Opens a file or a folder, or returns NULL and sets errno. */
static HANDLE open_path(const char *path, DWORD access)
{
    wchar_t wide[PYNN_LONGEST_PATH];
    if (MultiByteToWideChar(CP_UTF8, MB_ERR_INVALID_CHARS, path, -1, wide, PYNN_LONGEST_PATH) ==
        0) {
        errno = EINVAL;
        return NULL;
    }
    replace(wide, L'/', L'\\');
    HANDLE handle =
        CreateFileW(wide, access, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                    OPEN_EXISTING, FILE_FLAG_BACKUP_SEMANTICS, NULL);
    if (handle == INVALID_HANDLE_VALUE) { /* NOLINT(performance-no-int-to-ptr) */
        DWORD cause = GetLastError();
        errno = cause == ERROR_FILE_NOT_FOUND || cause == ERROR_PATH_NOT_FOUND ? ENOENT : EACCES;
        return NULL;
    }
    return handle;
}

bool pynn_disk_open(const char *path, pynn_open_file *file)
{
    HANDLE handle = open_path(path, GENERIC_READ);
    if (handle == NULL) {
        return false;
    }
    BY_HANDLE_FILE_INFORMATION about;
    bool regular = GetFileType(handle) == FILE_TYPE_DISK &&
                   GetFileInformationByHandle(handle, &about) &&
                   (about.dwFileAttributes & FILE_ATTRIBUTE_DIRECTORY) == 0;
    int descriptor = regular ? _open_osfhandle((intptr_t)handle, _O_RDONLY) : -1;
    if (descriptor < 0) {
        CloseHandle(handle);
        return false;
    }
    *file = (pynn_open_file){
        descriptor,
        (uint64_t)about.nFileSizeHigh << 32 | about.nFileSizeLow,
        {about.dwVolumeSerialNumber, (uint64_t)about.nFileIndexHigh << 32 | about.nFileIndexLow}};
    return true;
}

bool pynn_disk_real_path(const char *path, char resolved[PYNN_LONGEST_PATH])
{
    HANDLE handle = open_path(path, 0);
    if (handle == NULL) {
        return false;
    }
    wchar_t wide[PYNN_LONGEST_PATH];
    DWORD length = GetFinalPathNameByHandleW(handle, wide, PYNN_LONGEST_PATH, 0);
    CloseHandle(handle);
    errno = ENAMETOOLONG;
    if (length == 0 || length >= PYNN_LONGEST_PATH) {
        return false;
    }
    replace(wide, L'\\', L'/');
    return WideCharToMultiByte(CP_UTF8, 0, wide, -1, resolved, PYNN_LONGEST_PATH, NULL, NULL) != 0;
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
