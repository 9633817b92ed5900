/* millrace-parquet, which millrace starts with a socket as its standard input. */
#include "parquet/service.h"

#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

int main(void) {
    static const mr_parquet_backend LIBPARQUET = {
        .reading = &mr_libparquet_reading,
    };
    struct stat input;
    if (fstat(STDIN_FILENO, &input) != 0 || !S_ISSOCK(input.st_mode)) {
        fputs("millrace-parquet is started by millrace, to read and write Parquet\n", stderr);
        return 2;
    }
    mr_parquet_serve(STDIN_FILENO, &LIBPARQUET);
    return 0;
}
