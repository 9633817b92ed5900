/* Deletes a job's large files in several processes, since freeing their pages takes a good part of
 * the time that writing them did. */
#pragma once

#include "job/settings.h"

/* Deletes what `folder` holds, and leaves it there. Call it once the job's workers have gone. */
void mr_empty_work_folder(const char *folder, const mr_settings *settings);
