"""The processes in which a worker's tools run. `child` and `stall_clock` are their side, and the rest the worker's."""
