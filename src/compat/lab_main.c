/* Built three times, with MR_LAB_PROGRAM defined as each of the functions of lab.h. */
#include "compat/lab.h"
#include "compat/partitioners.h"
#include "session/program.h"

int main(int argc, char **argv) {
    mr_compat_supply_partitioners();
    return mr_program_run(MR_LAB_PROGRAM, argc, argv);
}
