/* NumPy's .npy, formats 1 to 3: a magic string, a Python dictionary, and the items. */
#include "core/base/text.h"
#include "core/config/reader.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>

enum { LONGEST_HEADER = 1 << 20, CHUNK_ITEMS = 4096, WIDEST_ITEM = 16 };

#define HOST_IS_BIG_ENDIAN (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__)

typedef struct ItemFormat {
    char kind; /* b, i, u or f */
    int item_bytes;
    bool swapped, fortran_order;
} ItemFormat;

static _Noreturn void refuse_header(const DataFile *file) {
    refuse(file->place, "the .npy header is damaged; write the file again with numpy.save");
}

static const char *read_header(const DataFile *file) {
    unsigned char start[8], size[4] = {0};
    read_bytes(file, start, sizeof start);
    if (memcmp(start, NPY_MAGIC, strlen(NPY_MAGIC)) != 0)
        refuse(file->place, "this is not a .npy file; write it with numpy.save, or give a table "
                            "of text another ending");
    if (start[6] < 1 || start[6] > 3)
        refuse(file->place, ".npy format %d is unknown; formats 1 to 3 are read", start[6]);
    read_bytes(file, size, start[6] == 1 ? 2 : 4);
    int64_t length = size[0] | size[1] << 8 | size[2] << 16 | (int64_t)size[3] << 24;
    if (length > LONGEST_HEADER)
        refuse_header(file);
    char *header = NEW_ARRAY(file->scratch, char, length + 1);
    read_bytes(file, header, length);
    return header;
}

static const char *skip_spaces(const char *at) {
    return at + strspn(at, " \t\n");
}

/* What follows 'key': in the dictionary. */
static const char *find_entry(const DataFile *file, const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at || at == header || !strchr("'\"", at[-1]) || at[strlen(key)] != at[-1])
        refuse_header(file);
    at = skip_spaces(at + strlen(key) + 1);
    if (*at != ':')
        refuse_header(file);
    return skip_spaces(at + 1);
}

static int64_t read_digits(const char **at) {
    int64_t number = 0;
    for (; isdigit((unsigned char)**at); ++*at)
        number = size_add(size_mul(number, 10), **at - '0');
    return number;
}

static bool is_supported(char kind, int64_t bytes) {
    if (kind == 'f')
        return bytes == 2 || bytes == 4 || bytes == 8 || bytes == sizeof(long double);
    if (kind == 'i' || kind == 'u')
        return bytes == 1 || bytes == 2 || bytes == 4 || bytes == 8;
    return kind == 'b' && bytes == 1;
}

/* '<f8' */
static ItemFormat read_dtype(const DataFile *file, const char *text) {
    if (*text == '[')
        refuse(file->place, "the array has named fields; save a plain array of numbers");
    if (!*text || !strchr("'\"", *text) || !text[1])
        refuse_header(file);
    const char *at = text + 1 + (strchr("<>|=", text[1]) != NULL);
    char kind = *at;
    at += kind != '\0';
    int64_t bytes = read_digits(&at);
    if (*at != *text || !is_supported(kind, bytes))
        refuse(file->place,
               "the dtype '%.*s' is not bool, integer or real; convert it with astype(float)",
               (int)min64((int64_t)strcspn(text + 1, "'\""), 20), text + 1);
    return (ItemFormat){kind, (int)bytes, .swapped = text[1] == (HOST_IS_BIG_ENDIAN ? '<' : '>')};
}

static bool read_truth(const DataFile *file, const char *text) {
    if (strncmp(text, "True", 4) != 0 && strncmp(text, "False", 5) != 0)
        refuse_header(file);
    return *text == 'T';
}

/* (2, 3), or Python 2's (2L, 3L) */
static Data read_shape(const DataFile *file, const char *at) {
    Data data = {.count = 1};
    if (*at != '(')
        refuse_header(file);
    for (at = skip_spaces(at + 1); *at != ')'; at = skip_spaces(at + (*at == ','))) {
        if (!isdigit((unsigned char)*at))
            refuse_header(file);
        if (data.ndim == DATA_MAX_DIMS)
            refuse(file->place, "the array has more than %d dimensions", DATA_MAX_DIMS);
        data.shape[data.ndim] = read_digits(&at);
        data.count = size_mul(data.count, data.shape[data.ndim++]);
        at = skip_spaces(at + (*at == 'L'));
        if (*at != ',' && *at != ')')
            refuse_header(file);
    }
    return data;
}

static void check_size(const DataFile *file, const Data *data, int item_bytes) {
    const char *shape = shape_text(file->scratch, data->ndim, data->shape);
    int64_t needed = size_mul(data->count, item_bytes), held = file->bytes - ftell(file->stream);
    if (data->count == 0)
        refuse(file->place, "the array is empty: its shape is %s", shape);
    if (held != needed)
        refuse(file->place,
               "the shape %s needs %" PRId64 " bytes, but %" PRId64 " follow the header; %s", shape,
               needed, held,
               held < needed ? "the file is cut short, so copy or save it again"
                             : "save one array to a file");
    check_room(file, size_mul(data->count, sizeof(double)));
}

static double half_value(uint16_t bits) {
    int exponent = bits >> 10 & 31, fraction = bits & 1023;
    double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
    return exponent == 31 ? NAN : bits >> 15 ? -size : size;
}

static double item_value(const ItemFormat *format, const unsigned char *bytes) {
    union {
        unsigned char bytes[WIDEST_ITEM];
        uint16_t u2;
        uint32_t u4;
        uint64_t u8;
        float f4;
        double f8;
        long double longest;
    } item = {{0}};
    int size = format->item_bytes;
    for (int k = 0; k < size; k++)
        item.bytes[k] = bytes[format->swapped ? size - 1 - k : k];
    if (format->kind == 'b')
        return item.bytes[0] != 0;
    if (format->kind == 'f' && size <= 4)
        return size == 2 ? half_value(item.u2) : item.f4;
    if (format->kind == 'f')
        return size == 8 ? item.f8 : (double)item.longest;
    uint64_t whole = size == 1   ? item.bytes[0]
                     : size == 2 ? item.u2
                     : size == 4 ? item.u4
                                 : item.u8;
    int spare = 64 - 8 * size;
    return format->kind == 'u' ? (double)whole : (double)((int64_t)(whole << spare) >> spare);
}

/* Moves to the index of the file's next item. */
static void advance(int64_t *index, const Data *data, bool fortran_order) {
    for (int k = 0; k < data->ndim; k++) {
        int d = fortran_order ? k : data->ndim - 1 - k;
        if (++index[d] < data->shape[d])
            return;
        index[d] = 0;
    }
}

static void read_items(const DataFile *file, const ItemFormat *format, const Data *data) {
    unsigned char *chunk = arena_alloc(file->scratch, CHUNK_ITEMS, (size_t)format->item_bytes);
    int64_t index[DATA_MAX_DIMS] = {0};
    for (int64_t k = 0; k < data->count; k++) {
        if (k % CHUNK_ITEMS == 0)
            read_bytes(file, chunk, min64(CHUNK_ITEMS, data->count - k) * format->item_bytes);
        double value = item_value(format, chunk + k % CHUNK_ITEMS * format->item_bytes);
        if (!isfinite(value))
            refuse(file->place, "the number at %s is not finite; replace it",
                   shape_text(file->scratch, data->ndim, index));
        int64_t offset = 0;
        for (int d = 0; d < data->ndim; d++)
            offset = offset * data->shape[d] + index[d];
        data->values[offset] = value;
        advance(index, data, format->fortran_order);
    }
}

Data read_npy(const DataFile *file) {
    const char *header = read_header(file);
    ItemFormat format = read_dtype(file, find_entry(file, header, "descr"));
    format.fortran_order = read_truth(file, find_entry(file, header, "fortran_order"));
    Data data = read_shape(file, find_entry(file, header, "shape"));
    check_size(file, &data, format.item_bytes);
    data.values = NEW_ARRAY(file->arena, double, data.count);
    read_items(file, &format, &data);
    return data;
}
