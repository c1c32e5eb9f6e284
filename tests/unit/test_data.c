/* Tables as people save them, damaged .npy files, and files that cannot be opened.
 * tests/language/test_data_files.py has the files that NumPy writes. */
#include "core/config/data.h"
#include "tests/support/test.h"

#include <sys/stat.h>

typedef struct Reading {
    FileAccess access;
    const char *name;
    bool needs_header;
    Data data;
    Failure failure;
} Reading;

static void run(void *context) {
    Reading *reading = context;
    reading->data =
        read_data_file(test_arena, &reading->access, "/f", reading->name, reading->needs_header);
}

static Reading prepare(const char *name, const char *bytes, size_t count) {
    if (bytes)
        scratch_file(name, bytes, count);
    return (Reading){.access = {true, scratch_path(""), 1 << 20}, .name = name};
}

static void assert_fails(Reading reading, nb_status status, const char *words) {
    ck_assert_msg(!attempt(&reading.failure, run, &reading), "accepted; expected: %s", words);
    ASSERT_CONTAINS(reading.failure.message, words);
    ASSERT_CONTAINS(reading.failure.message, formatted(test_arena, "/f: '%s'", reading.name));
    ck_assert_int_eq(reading.failure.status, status);
}

/* "[1, 2] a|b| 0.5 10" */
static const char *summary(Reading reading) {
    ck_assert_msg(attempt(&reading.failure, run, &reading), "%s", reading.failure.message);
    Text text = {.arena = test_arena};
    text_add(&text, "%s ", shape_text(test_arena, reading.data.ndim, reading.data.shape));
    FOR_EACH (name, reading.data.header)
        text_add(&text, "%s|", name);
    for (int64_t k = 0; k < reading.data.count; k++)
        text_add(&text, " %g", reading.data.values[k]);
    return text.data;
}

static Reading table(const char *text) {
    return prepare("t.csv", text, strlen(text));
}

static const char *const same_tables[] = {
    "a,b\n0.5,10\n-1,2",
    "a,b\r0.5,10\r-1,2\r\x1A",
    "\xEF\xBB\xBF\"a\",\"b\"\r\n\"0.5\",\" 10 \"\r\n\"\",\"\"\r\n'-1','2'\r\n",
    "sep=;\na;b;\n0,5;10;\n;;\n-1;2,0;\n",
    "a\tb\n0,5\t10\n-1\t2\n",
    "a,\tb\n0.5,\t10\n-1,\t2\n",
    "Run 3\n\n  a   b\n 5D-1  1e1 # fine\n\xE2\x88\x92"
    "1\t+2.\n",
    "# 2 rows\n# a b\n0.5,10\n# between\n-1,2\n",
    "Saved,2024-01-02\n\xB5V\na,b\n#0.4,9\n0.5\xC2\xA0,10\n-1,2\n",
    "a,b\n# in ms\n.5,10\n-1,2\n",
    "\"\",\"a\",\"b\"\n\"one\",0.5,10\n\"two\",-1,2\n",
    "\ta\tb\n0\t0.5\t10\n1\t-1\t2\n",
};

TEST_EACH(forms_of_one_table_read_alike, COUNT_OF(same_tables)) {
    ck_assert_str_eq(summary(table(same_tables[_i])), "[2, 2] a|b| 0.5 10 -1 2");
}

static const char *const other_tables[][2] = {
    {"7", "[1, 1]  7"},
    {"Weights of figure 3\n1,2,3", "[1, 3]  1 2 3"},
    {"Report\n\"\"\nv\n1\n\n2", "[2, 1] v| 1 2"},
    {",0,1\n0,5,6\n1,7,8", "[2, 2] 0|1| 5 6 7 8"},
    {",0\n0,5\n1,7", "[2, 1] 0| 5 7"},
    {"w[0,2],Na\n1,2", "[1, 2] w[0,2]|Na| 1 2"},
    {"w[0,2]\n1", "[1, 1] w[0,2]| 1"},
    {"1,234;0,5", "[1, 2]  1.234 0.5"},
    {"1.234;5", "[1, 2]  1.234 5"},
};

TEST_EACH(other_tables_are_read, COUNT_OF(other_tables)) {
    ck_assert_str_eq(summary(table(other_tables[_i][0])), other_tables[_i][1]);
}

static const char *const bad_tables[][2] = {
    {"", "empty"},
    {"a,b\n", "no row of numbers"},
    {"a,b\n,0\n1,2", "line 2: cell 1 is empty"},
    {",5\n1,2", "line 1: cell 1 is empty"},
    {"a,b\n1,\n3,4", "line 2: cell 2 is empty"},
    {"a\n\"\"\n3", "line 2: cell 1 is empty"},
    {"a\n1\n\"\"\n3", "line 3: cell 1 is empty"},
    {"1\t\t2", "line 1: cell 2 is empty"},
    {"1,2\r\n\r\n3", "line 3: the row has 1 cells, but line 1 has 2"},
    {"1,2\n3,4,5", "line 2: the row has 3 cells"},
    {"a,b\n0.5,l0\n1,2", "line 2: cell 2, 'l0'"},
    {"a,b\n1 mV,2 ms\n3 mV,4 ms", "line 2: cell 1, '1 mV', is not a plain number"},
    {"a\nabout 0.5\n1", "line 2: cell 1, 'about'"},
    {"a\n\xEF\xBC\x91\n1", "line 2: cell 1"},
    {"5 mV\n1", "line 1"},
    {"a\nNaN\n1", "line 2: cell 1, 'NaN', is not a finite number"},
    {"a\n1\n1e999", "line 3: cell 1, '1e999', is not a finite"},
    {"a,b\n1,2\n#N/A,3", "line 3: cell 1, '#N/A'"},
    {"a,b\n#DIV/0!,3\n1,2", "line 2: cell 1, '#DIV/0!'"},
    {"1\n0x10", "line 2: cell 1, '0x10'"},
    {"1\n5%", "line 2: cell 1, '5%'"},
    {"a,b\n1,2\nTotal,2", "line 3: cell 1, 'Total'"},
    {"a,b\n\"1,234\",2", "line 2: cell 1, '1,234', can be read in two ways"},
    {"1.234;1\n0,5;2", "line 1: a number can be read in two ways"},
    {"0.5\t1\n1,234\t2", "line 2: a number can be read in two ways"},
    {"a\n0,5\n1,25", "line 2: the row can be read in two ways"},
    {"a\n1\n0,5", "line 3: cell 1, '0,5', can be read in two ways"},
    {"\"a\" \"b\"\n\"1\" 5 6\n\"2\" 7 8", "line 1: the first column has no name"},
    {"0,1,2\n.1,.2,.3\n.4,.5,.6", "line 1: 0, 1, 2... can be read in two ways"},
    {"PK\x03\x04", ".xlsx"},
    {"\xFF\xFE"
     "1",
     "cut short"},
};

TEST_EACH(bad_tables_are_refused_by_line, COUNT_OF(bad_tables)) {
    assert_fails(table(bad_tables[_i][0]), NB_INVALID, bad_tables[_i][1]);
}

TEST(utf16_needs_its_mark) {
    static const char text[] = "\xFE\xFF\0\xB5\0\n\x22\x12\0"
                               "1";
    ck_assert_str_eq(summary(prepare("t.txt", text, 10)), "[1, 1] \xC2\xB5| -1");
    assert_fails(prepare("t.txt", text + 2, 8), NB_INVALID, "byte-order mark");
}

TEST(utf16_keeps_characters_beyond_16_bits) {
    static const char text[] = "\xFF\xFEx\0\x35\xD8\x0F\xDF\n\0"
                               "1"; /* U+1D70F, a mathematical tau */
    ck_assert_str_eq(summary(prepare("t.txt", text, 12)), "[1, 1] x\xF0\x9D\x9C\x8F| 1");
    assert_fails(prepare("t.txt", text, 6), NB_INVALID, "damaged or cut short");
}

TEST_EACH(an_axis_needs_a_header, 3) {
    static const char *const cases[][2] = {{"1,2", "line 1: the numbers have no header"},
                                           {"a,b,c\n1,2", "line 1: the header has 3 names"},
                                           {"\x93NUMPY", "no column names"}};
    Reading reading = table(cases[_i][0]);
    reading.needs_header = true;
    assert_fails(reading, NB_INVALID, cases[_i][1]);
}

static Reading npy(const char *shape, const char *items) {
    const char *header =
        formatted(test_arena, "{'descr': '|u1', 'fortran_order': False, 'shape': %s}\n", shape);
    char *bytes = formatted(test_arena, "\x93NUMPY\1.%c.%s%s", (int)strlen(header), header, items);
    size_t count = strlen(bytes);
    bytes[7] = bytes[9] = 0;
    return prepare("a.npy", bytes, count);
}

TEST(damaged_npy_is_refused) {
    ck_assert_str_eq(summary(npy("(1L, 2L)", "\1\2")), "[1, 2]  1 2");
    assert_fails(npy("(3,)", "\1\2"), NB_INVALID, "cut short");
    assert_fails(npy("(1,)", "\1\2"), NB_INVALID, "one array to a file");
    assert_fails(npy("(4294967296, 4294967296)", "\1"), NB_INVALID, "cut short");
    assert_fails(npy("(-1,)", "\1"), NB_INVALID, "damaged");
    assert_fails(npy("(1", "\1"), NB_INVALID, "damaged");
    assert_fails(prepare("a.npy", "1,2,3,4,5", 9), NB_INVALID, "not a .npy file");
    assert_fails(prepare("a.npy", "\x93NUMPY\4", 8), NB_INVALID, "format 4");
}

TEST_EACH(memory_has_a_limit, 2) {
    Reading reading = _i ? npy("(2,)", "\1\2") : table("1,2");
    reading.access.memory_limit = 16;
    ASSERT_CONTAINS(summary(reading), " 1 2");
    reading.access.memory_limit = 15;
    assert_fails(reading, NB_NO_MEMORY, "memory_limit");
}

TEST(only_plain_files_are_opened) {
    assert_fails(prepare("absent.csv", NULL, 0), NB_IO, "No such file");
    assert_fails(prepare(".", NULL, 0), NB_IO, "folder");
    ck_assert_int_eq(mkfifo(scratch_path("fifo"), 0600), 0);
    assert_fails(prepare("fifo", NULL, 0), NB_IO, "pipe");
    Reading forbidden = prepare("absent.csv", NULL, 0);
    forbidden.access.allowed = false;
    assert_fails(forbidden, NB_INVALID, "allow_files");
}
