"""Counts that cannot all mean what their names say: a total beside its factors, or the nodes of a graph."""

from perflake.ingest.infer.tables import timers
from perflake.ingest.infer.tables.facts import ColumnFacts, growth, ratios
from perflake.ingest.infer.tables.plan import TablePlan


def settle_overlaps(plan: TablePlan) -> None:
    """Give the counts the roles that their numbers allow."""
    _drop_idle_counts(plan)
    _settle_ranks(plan)
    _settle_threads(plan)
    _settle_nodes_and_workers(plan)


def _drop_idle_counts(plan: TablePlan) -> None:
    """Set aside a fixed count: a loader's workers beside GPUs, or a machine's processors beside threads."""
    ranks, threads, gpus, workers = map(plan.column_with, ("ranks", "threads", "gpus", "workers"))
    idle = [workers] if gpus and gpus.varies else []
    if ranks and threads and threads.varies and "processors" in ranks.words and "mpi" not in ranks.words:
        idle += [ranks] if ranks.is_whole and ranks.levels[0] >= max(threads.levels, default=0) else []
    for column in idle:
        if column and not column.varies and column.header not in plan.stated:
            plan.take_back(column)
            plan.keep_as("context", column)


def _settle_nodes_and_workers(plan: TablePlan) -> None:
    nodes, ranks, threads, workers = map(plan.column_with, ("nodes", "ranks", "threads", "workers"))
    hardware = ranks or workers or threads
    if nodes and nodes.header not in plan.stated and _is_a_graph(nodes, hardware, plan):
        plan.take_back(nodes)
        if any(column.has("time") and column.varies for column in plan.columns[: plan.columns.index(nodes)]):
            plan.keep_as("metric", nodes)  # such as the nodes that a search visited
        else:
            plan.keep_as("problem", nodes, "size", "there are more of them than of processors")
        nodes = None
    if not workers or workers.header in plan.stated or not workers.is_numeric:
        return
    if threads and threads.is_numeric and not ranks:
        _settle_workers_beside_threads(plan, workers, threads, nodes)
    elif ranks and ranks.is_numeric:
        per_rank = threads.values if threads else [1.0] * plan.height
        products = [(a or 1) * (b or 1) for a, b in zip(ranks.values, per_rank, strict=True)]
        if workers.values != products and not (set(products) == {1} and workers.varies):
            plan.take_back(workers)
            is_per_rank = not threads and workers.varies and min(ratios(workers, ranks), default=1) < 1
            is_per_rank &= (growth(ranks, workers) or 1) <= 1  # A total grows with the ranks.
            plan.give_count(workers, "threads" if is_per_rank else "ranks")
    elif (
        nodes and nodes.varies and (not workers.varies or any(share % 1 for share in ratios(workers, nodes)))
    ):
        plan.take_back(workers)
        label = "threads" if plan.column_with("ranks_per_node") else "ranks_per_node"
        plan.give(workers, label, "workers", "it does not grow with the nodes")


def _settle_workers_beside_threads(
    plan: TablePlan, workers: ColumnFacts, threads: ColumnFacts, nodes: ColumnFacts | None
) -> None:
    shares = ratios(workers, threads)
    is_hardware = not set(workers.words).isdisjoint(("core", "cores", "cpu", "cpus", "ncores", "ncpus"))
    is_total = workers.varies and all(share % 1 == 0 for share in shares)
    ranks = next((column for column in plan.free if column.values == shares and column.varies), None)
    if ranks and threads.varies:
        plan.give(ranks, "ranks", "workers", "it and the threads multiply to the workers")
        return
    if set(shares) == {1} or (is_total and (is_hardware or nodes or "total" in workers.words)):
        return
    plan.take_back(workers)
    if is_hardware:
        plan.keep_as("options" if workers.varies else "context", workers)
    else:
        plan.give(workers, "ranks", "workers", "each has the threads of the column beside it")


def _is_a_graph(nodes: ColumnFacts, hardware: ColumnFacts | None, plan: TablePlan) -> bool:
    if any("edges" in column.words for column in plan.columns):
        return True
    if hardware is None or not hardware.is_numeric:
        # No larger graph takes less time.
        return nodes.levels[0] > 64 and _gain_along(nodes, plan) < 1.1
    return nodes.levels[-1] > max(hardware.levels[-1], 32) and nodes.levels[0] > 4


def _gain_along(count: ColumnFacts, plan: TablePlan, *fixed: ColumnFacts) -> float:
    """Return how many times shorter the first column of times is at a count's greatest value."""
    times = [c for c in plan.free if timers.may_be_times(c) and timers.is_named_time(c)]
    return 1 / (growth(count, times[0], fixed) or 1) if times else 1


def _settle_ranks(plan: TablePlan) -> None:
    """Take back ranks that are those of one node, or that are pieces of work."""
    nodes, ranks, threads, workers = map(plan.column_with, ("nodes", "ranks", "threads", "workers"))
    if not ranks or ranks.header in plan.stated or not ranks.is_numeric:
        return
    pool = threads or workers
    if nodes:
        # A sweep over both may well ask for more nodes than it has ranks.
        is_per_node = not ranks.varies and any(share % 1 for share in ratios(ranks, nodes))
        products = [a * b for a, b in zip(nodes.levels_by_row, ranks.levels_by_row, strict=True)]
        is_per_node |= nodes.varies and any(column.values == products for column in plan.free)
        # A series may fill one node first, and then add nodes.
        full = {own for hosts, own in zip(nodes.values, ranks.values, strict=True) if hosts != 1}
        is_per_node |= full == {ranks.levels[-1]} and _gain_along(nodes, plan, ranks) > 2.5
        if is_per_node and not plan.column_with("ranks_per_node"):
            plan.take_back(ranks)
            plan.give(ranks, "ranks_per_node", "workers", "they cannot be those of all nodes")
    elif pool and pool.varies and "mpi" not in ranks.words and _are_pieces_of_work(ranks, pool):
        plan.take_back(ranks)
        plan.keep_as("problem", ranks, "size", "they look like pieces of work")


def _are_pieces_of_work(tasks: ColumnFacts, pool: ColumnFacts) -> bool:
    is_shared_out = "tasks" in tasks.words and "workers" in pool.words and not tasks.varies
    return is_shared_out or all(level % 50 == 0 for level in tasks.levels)


def _settle_threads(plan: TablePlan) -> None:
    """Take threads for a total if they are called so, or are always one multiple of the ranks or nodes."""
    threads, whole = plan.column_with("threads"), plan.column_with("ranks") or plan.column_with("nodes")
    if not threads or not whole or threads.header in plan.stated or plan.column_with("workers"):
        return
    shares = set(ratios(threads, whole))
    is_called = threads.has("total") and not any(share % 1 for share in shares)
    is_in_step = len(whole.levels) > 2 and len(shares) == 1 and min(shares) > 1
    if (is_called or is_in_step) and "per" not in threads.words:
        plan.take_back(threads)
        plan.give(threads, "workers", "workers", f"it is a multiple of {whole.header!r}, so it is the total")
