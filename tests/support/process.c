#include "tests/support/process.h"

#include <dirent.h>
#include <stdio.h>
#include <unistd.h>

static int entries_in(const char *path) {
    int count = 0;
    DIR *folder = opendir(path);
    for (const struct dirent *entry = NULL; (entry = readdir(folder));)
        count += entry->d_name[0] != '.';
    closedir(folder);
    return count;
}

int open_descriptors(void) {
    return entries_in("/proc/self/fd");
}

int running_threads(void) {
    return entries_in("/proc/self/task");
}

int memory_mappings(void) {
    int count = 0;
    FILE *maps = fopen("/proc/self/maps", "r");
    for (int character = 0; (character = getc(maps)) != EOF;)
        count += character == '\n';
    fclose(maps);
    return count;
}

bool threads_fall_to(int count) {
    for (int milliseconds = 0; milliseconds < 60000 && running_threads() > count; milliseconds++)
        usleep(1000);
    return running_threads() <= count;
}
