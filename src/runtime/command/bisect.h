/* Finds the record that breaks a map command, by running the command on halves of its input. */
#pragma once

#include "runtime/command/mapper.h"

/* Call it when the mapper has failed. It adds what it learns to the account's error, and
 * sets the place. If records may be skipped, it goes on to prove more of them bad. */
void mr_bisect(mr_mapper *failed);
