/* Tells a fault of the machine, such as a full disk, an I/O error or a lack of memory, from a fault
 * of the input. No record or file is ever left out for one of these. */
#pragma once

#include "base/bytes.h"

/* Whether an errno stands for such a fault. */
bool mr_errno_blames_machine(int number);
/* Whether a process, or the shell's child, was ended by a signal that stands for one. */
bool mr_death_blames_machine(int wait_status);
/* Whether a program's complaint has the usual words for one. Words that are in `input` too do not
 * count, since it may only be quoting that. */
bool mr_complaint_blames_machine(mr_bytes complaint, mr_bytes input);
/* Whether a folder that could be written to has no room left. */
bool mr_folder_is_full(const char *path);

/* From now on, sets *flag if this process exits or crashes while errno stands for such a fault. The
 * flag should be in memory that another process shares. */
void mr_watch_for_machine_fault(volatile bool *flag);
/* Sets that flag, if there is one and errno calls for it. Safe in a signal handler. */
void mr_note_machine_fault(void);
