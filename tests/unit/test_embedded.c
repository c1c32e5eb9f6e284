#include "core/base/embedded.h"
#include "tests/support/test.h"

#include <jansson.h>

TEST(catalogue_is_one_object) {
    json_t *catalogue = json_loads(embedded_file("schemas/models"), JSON_REJECT_DUPLICATES, NULL);
    ck_assert(json_is_object(catalogue));
    json_decref(catalogue);
}

TEST(other_paths_give_null) {
    ck_assert_ptr_null(embedded_file("schemas"));
}
