/* A file's bytes to UTF-8 text. */
#include "core/base/io.h"
#include "core/base/text.h"
#include "core/config/reader.h"

#include <errno.h>
#include <iconv.h>
#include <strings.h>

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

/* It would pass for a table, but its lines are entries, or run down the columns. */
static void refuse_matrix_market(const DataFile *file, const char *text) {
    text += strspn(text, " \t\r\n\"");
    if (*text == '%' && strncasecmp(text + strspn(text, "% "), "MatrixMarket", 12) == 0)
        refuse(file->place, "the file is in Matrix Market format, whose lines are not the matrix's "
                            "rows; use the Python package, or save it as CSV or .npy");
}

static char *from_utf16(const DataFile *file, char *bytes, int64_t *length) {
    size_t unread = (size_t)file->bytes, size = unread / 2 * 3, room = size;
    check_room(file, file->bytes + (int64_t)size);
    char *text = NEW_ARRAY(file->scratch, char, (int64_t)size + 1), *end = text;
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        fail(errno == ENOMEM ? NB_NO_MEMORY : NB_IO,
             "%s is UTF-16, which iconv cannot convert (%s); save it as UTF-8", file->place,
             error_text(file->scratch, errno));
    iconv(converter, &bytes, &unread, &end, &room);
    iconv_close(converter);
    if (unread)
        refuse(file->place, "the UTF-16 text is damaged or cut short; copy or save it again");
    *length = end - text;
    return text;
}

const char *read_text(const DataFile *file) {
    check_room(file, file->bytes);
    int64_t length = file->bytes;
    char *text = NEW_ARRAY(file->scratch, char, length + 1);
    read_bytes(file, text, length);
    refuse_other_formats(file, text);
    if (strncmp(text, "\xFF\xFE", 2) == 0 || strncmp(text, "\xFE\xFF", 2) == 0)
        text = from_utf16(file, text, &length);
    if ((int64_t)strlen(text) != length)
        refuse(file->place,
               "the file holds zero bytes, so it is binary, damaged, or UTF-16 without "
               "a byte-order mark; save it as UTF-8 text or .npy");
    if (length && text[length - 1] == '\x1A') /* DOS's end of file */
        text[length - 1] = '\0';
    while (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
        text += 3;
    refuse_matrix_market(file, text);
    return text;
}
