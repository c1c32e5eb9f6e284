/* A file's bytes to UTF-8 text. */
#include "core/base/text.h"
#include "core/config/reader.h"

static void refuse_other_formats(const DataFile *file, const char *bytes) {
    static const char *const formats[][2] = {
        {"PK\x03\x04", "a zip archive, such as .xlsx, .ods or .npz"},
        {"\xD0\xCF\x11\xE0", "an .xls workbook"},
        {"\x1F\x8B", "compressed with gzip"},
        {"\x89HDF", "an HDF5 file"},
        {"MATLAB 5.0 MAT", "a MAT-file"},
        {"MATLAB 7.3 MAT", "a MAT-file"},
        {"{\\rtf", "rich text"},
        {"version https://git-lfs", "a Git LFS pointer, not the data"},
    };
    for (int k = 0; k < COUNT_OF(formats); k++)
        if (strncmp(bytes, formats[k][0], strlen(formats[k][0])) == 0)
            refuse(file->place, "the file is %s; give plain CSV or .npy", formats[k][1]);
}

/* Characters beyond 16 bits, which cannot be part of a number or a name, become "??". */
static int64_t put_character(char *into, unsigned code) {
    if (code < 0x80 || (code >= 0xD800 && code < 0xE000)) {
        *into = (char)(code < 0x80 ? code : '?');
        return 1;
    }
    int length = code < 0x800 ? 2 : 3;
    for (int k = length - 1; k > 0; k--, code >>= 6)
        into[k] = (char)(0x80 | (code & 0x3F));
    *into = (char)((length == 2 ? 0xC0 : 0xE0) | code);
    return length;
}

static char *from_utf16(const DataFile *file, const unsigned char *bytes, int64_t *length) {
    if (file->bytes % 2)
        refuse(file->place, "the UTF-16 text is cut short; copy or save it again");
    check_room(file, file->bytes / 2 * 5);
    char *text = NEW_ARRAY(file->scratch, char, file->bytes / 2 * 3 + 1);
    int high = bytes[0] == 0xFF;
    *length = 0;
    for (int64_t k = 0; k < file->bytes; k += 2)
        *length += put_character(text + *length, bytes[k + high] << 8 | bytes[k + !high]);
    return text;
}

const char *read_text(const DataFile *file) {
    check_room(file, file->bytes);
    int64_t length = file->bytes;
    char *text = NEW_ARRAY(file->scratch, char, length + 1);
    read_bytes(file, text, length);
    refuse_other_formats(file, text);
    if (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0)
        text = from_utf16(file, (unsigned char *)text, &length);
    if ((int64_t)strlen(text) != length)
        refuse(file->place,
               "the file holds zero bytes, so it is binary, damaged, or UTF-16 without "
               "a byte-order mark; save it as UTF-8 text or .npy");
    if (length && text[length - 1] == '\x1A') /* DOS's end of file */
        text[length - 1] = '\0';
    while (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
        text += 3;
    return text;
}
