"""Whether time and memory keep in proportion as a job grows, or takes an awkward shape."""

from bench.faults import Experiment
from bench.scale import coordinator, growth, guest, scheduler, serial, shapes

EXPERIMENTS: dict[str, Experiment] = {
    "crowd": coordinator.measure_crowd,
    "empty-tasks": coordinator.measure_empty_tasks,
    "scheduler": scheduler.measure,
    "serial": serial.measure,
    "small-files": shapes.measure_small_files,
    "partitions": shapes.measure_partitions,
    "big-record": shapes.measure_big_record,
    "hot-key": shapes.measure_hot_key,
    "shuffle-nfs": guest.measure_nfs,
    "shuffle-cache": guest.measure_cache,
    **growth.EXPERIMENTS,
}
