/* millrace-parquet, which millrace starts with a socket as its standard input. */
#include "parquet/service.h"

#include <malloc.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void) {
    static const mr_parquet_backend LIBPARQUET = {
        .reading = &mr_libparquet_reading,
        .writing = &mr_libparquet_writing,
    };
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs("millrace-parquet is started by millrace, to read and write Parquet\n", stderr);
        return 2;
    }
    /* Each batch's arrays would otherwise be mapped and faulted in anew. */
    mallopt(M_MMAP_THRESHOLD, 2 * MR_MIB);
    mallopt(M_TRIM_THRESHOLD, 4 * MR_MIB);
    mr_parquet_serve(STDIN_FILENO, &LIBPARQUET);
    return 0;
}
