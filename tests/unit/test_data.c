/* Tables as people save them, damaged .npy files, and files that cannot be opened.
 * tests/language/test_data_files.py has the files that NumPy writes. */
#include "core/config/data.h"
#include "tests/support/test.h"

#include <ctype.h>
#include <stdlib.h>
#include <sys/stat.h>

typedef struct Reading {
    FileAccess access;
    const char *name;
    DataOptions options;
    Data data;
    Failure failure;
} Reading;

static void run(void *context) {
    Reading *reading = context;
    reading->data =
        read_data_file(test_arena, &reading->access, "/f", reading->name, &reading->options);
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

/* "[1, 2] a|b| 0.5 10", and then labels, as " type:fast|", and warnings. */
static const char *summary(Reading reading) {
    ck_assert_msg(attempt(&reading.failure, run, &reading), "%s", reading.failure.message);
    Text text = {.arena = test_arena};
    text_add(&text, "%s ", shape_text(test_arena, reading.data.ndim, reading.data.shape));
    FOR_EACH (name, reading.data.header)
        text_add(&text, "%s|", name);
    for (int64_t k = 0; k < reading.data.count; k++)
        text_add(&text, " %g", reading.data.values[k]);
    FOR_EACH (labels, reading.data.labels) {
        text_add(&text, " %s:", labels->name);
        FOR_EACH (label, labels->texts)
            text_add(&text, "%s|", label);
    }
    FOR_EACH (warning, reading.data.warnings)
        text_add(&text, " %s", warning);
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
    "a,,b\n0.5,,10\n-1,,2\n",
    ",,a,b\n,,0.5,10\n,,-1,2\n",
    "Rate,100\nGain,2\nN,3\nM,4\nK,5\na,b\n0.5,10\n-1,2\nSource: a notebook,\n",
    "a,b\n0.5,10\n-1,2\nSummary\nmean,6\nExported on 2024-01-02\n",
    "ATF\t1.0\n0\t2\n\"a\"\t\"b\"\n0.5\t10\n-1\t2\n",
    "ATF,1.0\n2,2\n\"Start=0.0,2.5\"\n\"Signals=\",\"Vm\"\n\"a\",\"b\"\n0.5,10\n-1,2\n",
    "IGOR\nWAVES/D\ta\tb\nBEGIN\n\t0.5\t10\n\t-1\t2\nEND\nX SetScale x, 0, 1, a\nX SetScale x, 0, "
    "1, b",
    "IGOR\nWAVES a, b\nBEGIN\n0.5 10\n-1 2\nEND\n",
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
    {"IGOR\nWAVES v\nBEGIN\n\t1\n\t2\nEND\nX SetScale x 0,1", "[2, 1] v| 1 2"},
    {"1,2\n3,4\nstat,value\nmean,2\nsd,1\n",
     "[2, 2]  1 2 3 4 /f: 't.csv', line 3: the line has no number, so the table ends above it; if "
     "it is a row, fill it in, and if it is a note, start it with #"},
    {"Trace #1,\"Trace # 2\" # a note\n1,2 #3 is lost", "[1, 2] Trace #1|Trace # 2| 1 2"},
    /* Labels */
    {"\"\",\"a\"\n\"one\",1\n\"2nd\",2", "[2, 1] a| 1 2 :one|2nd|"},
    {"\"a\" \"b\"\n\"x y\" 1 2", "[1, 2] a|b| 1 2 :x y|"},
    {"x,1,2\ny,3,4", "[2, 2]  1 2 3 4 :x|y|"},
    {"a,drug,b,note\n1,none,2,\n3,TTX,4,\"\"\"so\"\", so\"",
     "[2, 2] a|b| 1 2 3 4 drug:none|TTX| note:|\"so\", so|"},
    {"Run 3\nn;a\n\xCE\xB1"
     "1;0,5\n# x;7\ncell #2;1\nThe end",
     "[2, 1] a| 0.5 1 n:\xCE\xB1"
     "1|cell #2|"},
    {"Rate,100\nGain,2\nN,3\nn,a,b\nx,1,2", "[1, 2] a|b| 1 2 n:x|"},
    {",n,a\n0,x,5\n1,y,6", "[2, 1] a| 5 6 n:x|y|"},
    {"area,V1,7a,46\nV1,0,1,2\n7a,3,4,5\n46,6,7,8",
     "[3, 3] V1|7a|46| 0 1 2 3 4 5 6 7 8 area:V1|7a|46|"},
    {"Title\n,46,V1\n46,0,1\nV1,2,3\nThe end", "[2, 2] 46|V1| 0 1 2 3 :46|V1|"},
    {",V1,7a,46\n8m,0,1,2\nMT,3,4,5", "[2, 3] V1|7a|46| 0 1 2 3 4 5 :8m|MT|"},
    {",10,20\nx,1,2\ny,3,4", "[2, 2] 10|20| 1 2 3 4 :x|y|"},
    {"n,a\n,1\ny,2", "[2, 1] a| 1 2 n:|y|"},
    {"n,a,m\n,1,u\ny,2,v", "[2, 1] a| 1 2 n:|y| m:u|v|"},
    {",x,1,2\n,y,3,4", "[2, 2]  1 2 3 4 :x|y|"},
    {"Sweep #3 20 pA\n1 2 3 4 \n", "[1, 4] Sweep|#3|20|pA| 1 2 3 4"},
    {"n,a\r\n\"x\r\ny\",1\r\n[z,2\r\n\"u\n\"\"v\"\"\",3", "[3, 1] a| 1 2 3 n:x y|[z|u \"v\"|"},
    {"\"Run 3\n\"a\",\"b\"\n1,2", "[1, 2] a|b| 1 2"},
    {"V1 7a\nV1 0 1\n7a 2 3", "[2, 2] V1|7a| 0 1 2 3 :V1|7a|"},
    {"area,1,2\n1,5,6\n2,7,8", "[2, 2] 1|2| 5 6 7 8 area:1|2|"},
    {"0,1,2\n1,5,6\n2,7,8", "[3, 3]  0 1 2 1 5 6 2 7 8"},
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
    {"a\n1\n\"\"", "line 3: cell 1 is empty"},
    {",1,u\n5,2,v", "line 1: cell 1 is empty"},
    {"\"a\r\nb\",c\r\n1,2\r\n3,", "line 4: cell 2 is empty"},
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
    {"Figure 3\ngain,tau", "no row of numbers"},
    {"1 mV 2 ms\n3 mV 4 ms", "line 1: cell 2, 'mV'"},
    {"v\n1\nl0", "line 3: cell 1, 'l0'"},
    {"v\n1\noops\n2\n3\n4", "line 3: cell 1, 'oops', is not a number, yet rows follow in line 4"},
    {"a,b\n1,2\na,b\n3,4\n5,6", "line 3: cell 1, 'a', is not a number, yet rows follow"},
    {"1,2\n3,4\nx,y\n5,6", "line 3: cell 1, 'x', is not a number, yet rows follow"},
    {"n,a\nx,1\ny,oops\nz,3\nw,4", "line 3: cell 1, 'y', is not a number, yet rows follow"},
    {"n,a\nx,\ny,2\nz,3", "line 2: cell 2 is empty"},
    {"n,a,b\nx,1\nw,2\ny,3,4\nz,5,6\nv,7,8", "line 4: the row has 3 cells, but line 2 has 2"},
    {"n,a,b\nx,1,2\ny,3,4\nz,5", "line 4: the row has 2 cells"},
    {"n,a,b\nx,1,ten\ny,3,4", "line 2: cell 3, 'ten'"},
    {"n,a\nx,1\nNA,2", "line 2: cell 1, 'x'"},
    {"n,a\nV1,1\n7a,2", "Labels that begin like numbers"},
    {"n,a,b\nx,1,NaN\ny,2,NaN", "line 2: cell 3, 'NaN'"},
    {"n,a,b\nx,1,-\ny,2,-", "line 2: cell 3, '-'"},
    {"n,a,b\nx,,1\ny,,2", "line 2: cell 2 is empty"},
    {"n,a\nx,1 mV\ny,2 mV", "line 2: cell 2, '1 mV'"},
    {"n,a\nx,0,5\ny,1,5", "line 2: the row can be read in two ways"},
    {"%%MatrixMarket matrix array real general\n1\n2", "Matrix Market"},
    {"\xEF\xBB\xBF%%matrixmarket matrix coordinate\n3 3 1\n1 2 3", "Matrix Market"},
    {"PK\x03\x04", ".xlsx"},
    {"\xFF\xFE"
     "1",
     "cut short"},
};

TEST_EACH(bad_tables_are_refused_by_line, COUNT_OF(bad_tables)) {
    assert_fails(table(bad_tables[_i][0]), NB_INVALID, bad_tables[_i][1]);
}

static const char *const doubtful_tables[][2] = {
    {"n,a\nx,1\ny,", "line 3: the line has no number, so the table ends"},
    {"n,a\nx,1\ny\",2", "line 3: the line has no number, so the table ends"},
    {"v\n1\nabout 2", "line 3: the line has no number, so the table ends"},
    {"n,a\nx,oops\ny,2", "line 2: the line has no number, so the rows start"},
    {"n,a,b\nx,1,2\ny,3,4\n5,6", "line 2: these numbers are skipped"},
    {"2 2\nx y\n5 6\n7 8", "line 1: these numbers are skipped"},
    {"a,b\n1,2\n3,4\n5,6\nMore\n7\n8", "line 6: these numbers are skipped"},
    {"n,x,y\ny,0,1\nx,2,0", "row 0 is 'y', but column 0 is 'x'"},
    {"n,a\nx,1\ny,2\nTotal,3", "line 4: the row 'Total'"},
    {"v\nl0\n2", "line 2: the line has no number, so the rows start"},
    {"on,v\nTRUE,1\nFALSE,2", "TRUE and FALSE"},
};

TEST_EACH(what_may_be_lost_draws_a_warning, COUNT_OF(doubtful_tables)) {
    ASSERT_CONTAINS(summary(table(doubtful_tables[_i][0])), doubtful_tables[_i][1]);
}

/* `picks` is like "weight 0". */
static Reading arranged(Reading reading, const char *picks, bool transpose) {
    char *words = formatted(test_arena, "%s", picks);
    for (char *word; (word = strtok_r(words, " ", &words));) {
        Pick *pick = NEW(test_arena, Pick);
        *pick = (Pick){isdigit(*word) ? NULL : word, strtol(word, NULL, 10)};
        PUSH(test_arena, reading.options.columns, pick);
    }
    reading.options.transpose = transpose;
    return reading;
}

TEST(columns_are_picked_and_then_transposed) {
    Reading edges = table("day,n,a,b,c\n2024-01-02,x,1,2,NaN\n2024-01-03,y,3,4,");
    ck_assert_str_eq(summary(arranged(edges, "b 2", false)), "[2, 2] b|a| 2 1 4 3");
    ck_assert_str_eq(summary(arranged(edges, "b a", true)), "[2, 2]  2 4 1 3 :b|a|");
    assert_fails(arranged(edges, "c", false), NB_INVALID, "line 2: cell 5, 'NaN'");
    assert_fails(arranged(edges, "1", false), NB_INVALID, "column 1 holds labels");
    assert_fails(arranged(edges, "5", false), NB_INVALID, "only 0 to 4");
    assert_fails(arranged(edges, "a 2", false), NB_INVALID, "twice");
    assert_fails(arranged(edges, "dey", false), NB_INVALID, "did you mean 'day'");
    assert_fails(arranged(table("a,a\n1,2"), "a", false), NB_INVALID, "both called 'a'");
    assert_fails(arranged(table("1,2"), "a", false), NB_INVALID, "no header");
    assert_fails(arranged(table("1,2\n3,4,5"), "0", false), NB_INVALID, "the row has 3 cells");
    ck_assert_str_eq(summary(arranged(table(",a\n7,1\n8,2"), "0", false)), "[2, 1] | 7 8");
    ck_assert_str_eq(summary(arranged(table("\t1\t2\n\t3\t4"), "0", false)), "[2, 1]  1 3");
}

TEST(a_transposed_axis_has_its_targets_in_front) {
    Reading sets = table("type,x,y,z\na,1,2,3\nb,4,5,6");
    sets.options.needs_header = true;
    ck_assert_str_eq(summary(arranged(sets, "", true)), "[3, 2] a|b| 1 4 2 5 3 6 type:x|y|z|");
    ck_assert_str_eq(summary(arranged(sets, "z", true)), "[1, 2] a|b| 3 6 type:z|");
    table("1,2\n3,4");
    assert_fails(arranged(sets, "", true), NB_INVALID, "the rows have no names");
}

static const char *const recordings[][3] = {
    {"Time (ms),I\n0,1\n0.5,1\n1,1", "", "'Time (ms)' steps by 0.5"},
    {"t[s],I\n0,1\n0.0001,1", "I", "'t[s]' steps by 0.0001"},
    {",elapsed_time,I\n0,0,1\n1,0.1,1\n2,0.7,1", "", "no even step"},
    {"time,I\n12:00:00,1\n12:00:01,1", "I", "no even step"},
    {"time,I\n5,1\n5.1,1\n5.2,1", "", NULL},
    {"tau,I\n0,1\n0.5,1", "", NULL},
    {"T,I\n37,1\n36,1", "", NULL},
    {"time\n3\n8", "", NULL},
};

TEST_EACH(a_column_of_times_is_held_to_the_tick, COUNT_OF(recordings)) {
    Reading reading = arranged(table(recordings[_i][0]), recordings[_i][1], false);
    reading.options.tick = 0.1;
    if (recordings[_i][2])
        ASSERT_CONTAINS(summary(reading), recordings[_i][2]);
    else
        ck_assert_ptr_null(strstr(summary(reading), "'dt'"));
}

TEST(a_row_of_times_is_held_to_the_tick) {
    Reading reading = arranged(table("time,0,2,4\nI,1,1,1"), "", true);
    reading.options.tick = 0.1;
    ASSERT_CONTAINS(summary(reading), "steps by 2");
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
    reading.options.needs_header = true;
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

TEST(npy_is_picked_from_and_transposed) {
    Reading matrix = npy("(2, 3)", "\1\2\3\4\5\6");
    ck_assert_str_eq(summary(arranged(matrix, "", true)), "[3, 2]  1 4 2 5 3 6");
    ck_assert_str_eq(summary(arranged(matrix, "2 0", false)), "[2, 2]  3 1 6 4");
    ck_assert_str_eq(summary(arranged(matrix, "1", true)), "[2]  2 5");
    assert_fails(arranged(matrix, "a", false), NB_INVALID, "give places");
    assert_fails(arranged(npy("(1, 1, 2)", "\1\2"), "", true), NB_INVALID, "[1, 1, 2]");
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
