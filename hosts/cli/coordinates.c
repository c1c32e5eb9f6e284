#include "coordinates.h"

#include "chunks.h"
#include "text.h"

#include <iconv.h>
#include <stdlib.h>
#include <string.h>

typedef union Item {
    int64_t whole;
    double real;
} Item;

typedef struct Block {
    int64_t row, rows;
    Item *items;
} Block;

static void fill_indices(Block block, const json_t *axis, const Request *request) {
    int64_t stride = whole_at(axis, "stride"), count = whole_at(axis, "count");
    for (int64_t k = 0; k < block.rows; k++)
        block.items[k].whole = simulation_at(request, block.row + k) / stride % count;
}

static void fill_texts(Block block, const Array *array, const Request *request) {
    size_t bytes = (size_t)zarr_cell_bytes(&array->zarr);
    iconv_t converter = iconv_open("WCHAR_T", "UTF-8");
    if ((intptr_t)converter == -1)
        fail("out of memory");
    memset(block.items, 0, bytes * (size_t)block.rows);
    for (int64_t k = 0; k < block.rows; k++) {
        int64_t place = place_on_axis(request, array->described, block.row + k);
        char *text = (char *)json_string_value(json_array_get(array->labels, (size_t)place));
        char *item = (char *)block.items + (size_t)k * bytes;
        iconv(converter, &text, &(size_t){strlen(text)}, &item, &(size_t){bytes});
    }
    iconv_close(converter);
}

static void fill_ticks(Block block, const json_t *record) {
    int64_t from = whole_at(record, "from"), every = whole_at(record, "every");
    for (int64_t k = 0; k < block.rows; k++)
        block.items[k].whole = from + (block.row + k) * every;
}

static void fill_times(Block block, const json_t *record, const Request *request) {
    double dt = json_number_value(json_object_get(request->plan, "dt"));
    fill_ticks(block, record);
    for (int64_t k = 0; k < block.rows; k++)
        block.items[k] = (Item){.real = (double)block.items[k].whole * dt};
}

static void fill_labels(Block block, const Array *array, const Request *request) {
    for (int64_t k = 0, row = block.row; k < block.rows; k++, row++)
        if (!array->labels)
            block.items[k].whole = simulation_at(request, row);
        else if (array->zarr.dtype == NB_INT64)
            block.items[k].whole = whole_item(array->labels, row);
        else
            block.items[k].real = json_number_value(json_array_get(array->labels, (size_t)row));
}

static void write_coordinate(Array *array, const Request *request) {
    Zarr *zarr = &array->zarr;
    Block block = {.items = allocate(zarr->chunk_rows, zarr_cell_bytes(zarr))};
    for (; block.row < zarr->shape[0]; block.row += block.rows) {
        block.rows = min64(zarr->chunk_rows, zarr->shape[0] - block.row);
        switch (array->kind) {
        case INDEX: fill_indices(block, array->described, request); break;
        case TEXT: fill_texts(block, array, request); break;
        case TICKS: fill_ticks(block, array->described); break;
        case TIMES: fill_times(block, array->described, request); break;
        default: fill_labels(block, array, request);
        }
        zarr_write_rows(zarr, block.row, block.rows, block.items);
    }
    free(block.items);
}

void write_coordinates(const Dataset *dataset, const Request *request) {
    FOR_EACH (array, dataset)
        if (!array->source)
            write_coordinate(array, request);
}
