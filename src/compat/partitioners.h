/* The partitioners that put each key in the part where the MIT lab or Hadoop would. Their numbers
 * are stored, and are part of a task's identity. */
#pragma once

#include "job/job.h"

/* The lab's, which is 32-bit FNV-1a. */
#define MR_BY_FNV ((Mr__Partitioning)2)
/* Hadoop's HashPartitioner. */
#define MR_BY_JAVA_HASH ((Mr__Partitioning)3)
/* Hadoop's KeyFieldBasedPartitioner, on Job.partition_fields. */
#define MR_BY_JAVA_FIELDS ((Mr__Partitioning)4)
/* Hadoop's HashPartitioner, on a key that is a byte offset. */
#define MR_BY_NUMBER ((Mr__Partitioning)5)

/* Makes them known to the engine. Every program that may run a task calls this first. */
void mr_compat_supply_partitioners(void);
