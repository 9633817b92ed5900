/* millrace-parquet, which millrace starts with a socket as its standard input. */
#include "parquet/service.h"

int main(void) {
    static const mr_parquet_backend LIBPARQUET = {
        .reading = &mr_libparquet_reading,
        .writing = &mr_libparquet_writing,
    };
    return mr_parquet_main(&LIBPARQUET);
}
