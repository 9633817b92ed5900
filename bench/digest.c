/* digest - a fingerprint of the lines of some files, to compare results without sorting them.
 *
 *   digest ordered|unordered FILE...
 *
 * Prints the number of lines and a hash. Neither depends on where one file ends and the next
 * begins, and with `unordered` neither depends on the order of the lines. */
#define _POSIX_C_SOURCE 200809L
#define XXH_INLINE_ALL
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <xxhash.h>

struct digest {
    bool ordered;
    uint64_t lines, hash;
};

static bool add_file(struct digest *digest, const char *path) {
    static char buffer[1 << 18];
    FILE *file = fopen(path, "rb");
    if (!file) return false;
    setvbuf(file, buffer, _IOFBF, sizeof buffer);

    char *line = NULL;
    size_t capacity = 0;
    for (ssize_t size; (size = getline(&line, &capacity, file)) > 0; digest->lines++)
        digest->hash += XXH3_64bits_withSeed(line, size, digest->ordered ? digest->lines : 0);
    bool complete = feof(file);
    free(line);
    fclose(file);
    return complete;
}

int main(int argc, char **argv) {
    if (argc < 2 || (strcmp(argv[1], "ordered") != 0 && strcmp(argv[1], "unordered") != 0)) {
        fputs("usage: digest ordered|unordered FILE...\n", stderr);
        return 2;
    }
    struct digest digest = {.ordered = strcmp(argv[1], "ordered") == 0};
    for (int i = 2; i < argc; i++) {
        if (!add_file(&digest, argv[i])) {
            perror(argv[i]);
            return 1;
        }
    }
    printf("%" PRIu64 " lines, hash %016" PRIx64 "\n", digest.lines, digest.hash);
    return 0;
}
