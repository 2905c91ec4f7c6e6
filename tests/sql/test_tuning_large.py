"""Every tuning view against a plain calculation, on synthetic spaces with the parameters of a real GEMM."""

import itertools
import json
import math
import random

import pytest
from pytest import approx

import perflake
from perflake.errors import PerflakeError
from perflake.sql import catalog
from perflake.warehouse.query.tuning_filter import restrict
from tests.sql.plans import rows_handled

pd = pytest.importorskip("pandas")
networkx = pytest.importorskip("networkx")
stats = pytest.importorskip("scipy.stats")

CANDIDATES = {
    "block_size_x": [16, 32, 48, 64, 96, 128, 192, 256],
    "block_size_y": [1, 2, 4, 8, 16],
    "tile_size_x": [1, 2, 3, 4, 5, 6, 7, 8],
    "tile_size_y": [1, 2, 4, 8],
    "loop_unroll_factor_k": [0, 1, 2, 4, 8],
    "use_shmem": [0, 1],
    "use_padding": [0, 1],
}
NAMES = sorted(CANDIDATES)
DEVICES = {"AMD Instinct MI250X": "AMD", "NVIDIA A100": "NVIDIA", "NVIDIA RTX A4000": "NVIDIA"}
DEFAULT = dict.fromkeys(NAMES, 1) | {"block_size_x": 16}
CONDITION = "block_size_x * block_size_y >= 64 and tile_size_x between 2 and 4 and use_shmem = 1"
VIEWS = [name for name, entry in catalog.entries().items() if "tuning_" in name and entry.kind == "views"]


def config_of(params):
    return ",".join(f"{name}={params[name]}" for name in NAMES)


def entries_of(device):
    """Each value of a parameter has its own cost on a device. Some configurations fail."""
    rng = random.Random(device)
    cost = {(name, level): rng.uniform(1, 1.3) for name, levels in CANDIDATES.items() for level in levels}
    for number, levels in enumerate(itertools.product(*CANDIDATES.values())):
        entry = dict(zip(CANDIDATES, levels, strict=True))
        if entry["block_size_x"] * entry["block_size_y"] > 1024:
            continue
        time = math.prod(cost[pair] for pair in entry.items()) * rng.uniform(1, 1.1)
        fails = entry != DEFAULT and rng.random() < 0.03
        entry["compile_time"] = rng.uniform(200, 900)
        entry["timestamp"] = str(pd.Timestamp(1_700_000_000 + number, unit="s", tz="UTC"))
        if fails:
            yield entry | {"time": rng.choice(["CompilationFailedConfig", "RuntimeFailedConfig"])}
            continue
        times = [time * rng.gauss(1, 0.02) for _ in range(4)]
        energy = rng.uniform(1, 2) / time
        yield entry | {
            "time": sum(times) / 4,
            "times": times,
            "benchmark_time": sum(times),
            "nvml_energy": energy,
        }


@pytest.fixture(scope="module")
def study(tmp_path_factory):
    """The lake, and its entries as a frame."""
    root, frames = tmp_path_factory.mktemp("tuning"), []
    (root / "in").mkdir()
    for device in DEVICES:
        entries = list(entries_of(device))
        assert len(entries) > 20_000
        header = {"device_name": device, "kernel_name": "gemm", "tune_params": CANDIDATES}
        for name, kept in (("gemm", entries), ("small", entries[:200])):
            cache = {",".join(str(entry[key]) for key in CANDIDATES): entry for entry in kept}
            text = json.dumps(
                header | {"kernel_name": name, "tune_params_keys": list(CANDIDATES), "cache": cache}
            )
            (root / "in" / f"{name} {device}.json").write_text(text)
        frames.append(pd.DataFrame(entries).assign(device=device, config=list(map(config_of, entries))))
    perflake.ingest_files(root / "in", root / "lake", labels={"baseline": config_of(DEFAULT)})
    tried = pd.concat(frames, ignore_index=True)
    return root / "lake", tried.assign(time_s=pd.to_numeric(tried["time"], errors="coerce") / 1000)


@pytest.fixture(scope="module")
def connection(study):
    return perflake.connect(study[0], [*VIEWS, "tuning_condition"])


def by_device(calculation):
    return lambda tried: [
        (device, *row) for device, one in tried.groupby("device") for row in calculation(one)
    ]


@by_device
def summary(tried):
    valid = tried.dropna(subset="time_s")
    noise = (pd.DataFrame(valid.times.tolist(), valid.index).std(axis=1) / 1000 / valid.time_s).mean()
    best = valid.config[valid.time_s.idxmin()]
    yield len(tried), len(valid), best, valid.time_s.median(), 1 / valid.efficiency.median(), noise


@by_device
def performance(tried):
    return tried.fillna({"efficiency": 0})[["config", "efficiency"]].itertuples(index=False)


@by_device
def top(tried):
    ranked = tried.dropna(subset="time_s").sort_values("time_s")
    samples = pd.DataFrame(ranked.times.tolist())
    spread = (samples.std(axis=1) / samples.mean(axis=1)).to_numpy() * ranked.efficiency.to_numpy()
    test = stats.ttest_ind_from_stats(
        1, spread[0], 4, ranked.efficiency.to_numpy(), spread, 4, equal_var=False
    )
    for rank, (config, p) in enumerate(zip(ranked.config, test.pvalue, strict=True), 1):
        if rank <= 5 or p > 0.05:
            yield rank, config, p > 0.05


@by_device
def failures(tried):
    names = {"CompilationFailedConfig": "compile_failed", "RuntimeFailedConfig": "runtime_failed"}
    for name, failed in tried[tried.time_s.isna()].groupby("time"):
        yield names[name], len(failed), len(failed) / len(tried), failed.config.min()


@by_device
def coverage(tried):
    yield len(tried), len(tried) / math.prod(map(len, CANDIDATES.values())), 1


@by_device
def importance(tried):
    valid = tried.dropna(subset="time_s")
    for name in NAMES:
        means = valid.groupby(name).efficiency
        if means.ngroups > 1:
            yield name, means.transform("mean").var() / valid.efficiency.var(), str(means.mean().idxmax())


@by_device
def pareto(tried):
    valid = tried.dropna(subset="time_s").sort_values("time_s")
    front = valid[valid.nvml_energy == valid.nvml_energy.cummin()]
    saving = 1 - front.nvml_energy / front.nvml_energy.iloc[0]
    return zip(front.config, 1 / front.efficiency, saving, strict=True)


@by_device
def random_search(tried):
    size, good = len(tried), (tried.efficiency >= 0.95).sum()
    misses = stats.nhypergeom(size, size - good, 1)
    chances = misses.pmf(range(size)).cumsum()
    yield good, misses.mean() + 1, (chances < 0.5).sum() + 1, (chances < 0.95).sum() + 1


@by_device
def difficulty(tried):
    positions = zip(*(tried[name].map(levels.index) for name, levels in CANDIDATES.items()), strict=True)
    cost = dict.fromkeys(itertools.product(*(range(len(levels)) for levels in CANDIDATES.values())), 1e10)
    cost.update(zip(positions, tried.time_s.fillna(1e10), strict=True))
    graph = networkx.DiGraph()
    for point, axis in itertools.product(cost, range(len(NAMES))):
        other = (*point[:axis], point[axis] + 1, *point[axis + 1 :])
        if other in cost:
            graph.add_edges_from((p, q) for p, q in ((point, other), (other, point)) if cost[q] <= cost[p])
    rank, best = networkx.pagerank(graph), min(cost.values())
    minima = [p for p in cost if cost[p] < 1e10 and all(cost[q] == cost[p] for q in graph[p])]
    for percent in range(16):
        good = [p for p in minima if cost[p] <= (1 + percent / 100) * best]
        yield percent / 100, sum(map(rank.get, good)) / sum(map(rank.get, minima)), len(good), len(minima)


def spent(tried):
    return (tried.compile_time + tried.benchmark_time.fillna(0)) / 1000


@by_device
def cost(tried):
    each = spent(tried)
    yield each.sum(), each[tried.time_s.isna()].sum(), each.cumsum()[tried.efficiency >= 0.95].iloc[0]


@by_device
def gain(tried):
    default, best = tried.default_s.iloc[0], tried.time_s.min()
    yield default / best, math.ceil(spent(tried).sum() / (default - best))


def efficiencies(tried):
    return tried.pivot(index="config", columns="device", values="efficiency")


def scores(table):
    return (len(table.columns) / (1 / table).sum(axis=1, skipna=False)).fillna(0)


def transfer(tried):
    table = efficiencies(tried).fillna(0)
    return [(a, b, table[a].idxmax(), table[b][table[a].idxmax()]) for a in DEVICES for b in DEVICES]


def portability(tried):
    return scores(efficiencies(tried)).items()


def vendors(tried):
    for vendor in ("AMD", "NVIDIA", "all"):
        score = scores(efficiencies(tried)[[name for name in DEVICES if vendor in ("all", DEVICES[name])]])
        yield vendor, score.idxmax(), score.max()


def portfolio(tried):
    table = efficiencies(tried).fillna(0)
    reached = table.iloc[0] * 0
    for size in range(1, 6):
        joined = table.clip(lower=reached, axis=1)
        pick = scores(joined).idxmax()
        if joined.loc[pick].equals(reached):
            return
        reached = joined.loc[pick]
        yield size, pick, scores(joined).max()


def correlation(tried):
    table = efficiencies(tried)
    rho = table.corr(method="spearman")
    return [(a, b, len(table[[a, b]].dropna()), rho[a][b]) for a, b in itertools.permutations(DEVICES, 2)]


EXPECTED = {
    "tuning_summary": (summary, "device, entries, valid, best_config, median_time_s, impact, noise"),
    "tuning_performance": (performance, "device, config, coalesce(efficiency, 0)"),
    "tuning_top": (top, "device, rank, config, tied"),
    "tuning_failures": (failures, "device, status, failures, share, example"),
    "tuning_coverage": (coverage, "device, entries, coverage, peer_coverage"),
    "tuning_importance": (importance, "device, parameter, importance, best_level"),
    "tuning_pareto": (pareto, "device, config, slowdown, energy_saving"),
    "tuning_random_search": (random_search, "device, near_best, mean_samples, samples_50, samples_95"),
    "tuning_difficulty": (difficulty, "device, tolerance, centrality, good_minima, minima"),
    "tuning_cost": (cost, "device, total_s, failed_s, near_best_after_s"),
    "tuning_gain": (gain, "device, gain, break_even_runs"),
    "tuning_transfer": (transfer, "tuned_on, run_on, config, coalesce(efficiency, 0)"),
    "tuning_portability": (portability, "config, score"),
    "tuning_vendors": (vendors, "vendor, config, score"),
    "tuning_portfolio": (portfolio, "size, config, score"),
    "tuning_correlation": (correlation, "device, other_device, configs, correlation"),
    "tuning_warnings": (lambda tried: [], "device, warning"),
}


@pytest.mark.parametrize("restricted", [False, True], ids=["whole", "restricted"])
@pytest.mark.parametrize("view", VIEWS)
def test_a_view_equals_a_plain_calculation(study, connection, view, restricted):
    tried, conditions = study[1], ["kernel = 'gemm'"]
    defaults = tried[tried.config == config_of(DEFAULT)].set_index("device").time_s
    if restricted:
        tried = tried.query("block_size_x * block_size_y >= 64 and 2 <= tile_size_x <= 4 and use_shmem == 1")
        conditions = [f"kernel = 'gemm' and {CONDITION}"]
    if view == "tuning_importance":
        conditions.append("levels > 1")
    best = tried.groupby("device").time_s.transform("min")
    tried = tried.assign(efficiency=best / tried.time_s, default_s=tried.device.map(defaults))
    calculation, columns = EXPECTED[view]
    where = " and ".join(restrict(connection, conditions, connection.sql(f"from {view}").columns))
    found = pd.DataFrame(sorted(connection.sql(f"select {columns} from {view} where {where}").fetchall()))
    expected = pd.DataFrame(sorted(map(tuple, calculation(tried))))
    pd.testing.assert_frame_equal(found, expected, check_dtype=False, rtol=1e-9, atol=1e-12)


@pytest.mark.parametrize("view", VIEWS)
def test_a_filter_on_the_kernel_spares_the_other_kernels(study, connection, view):
    restrict(connection, [], [])
    assert 0 < rows_handled(connection, f"from {view} where kernel = 'small'") < len(study[1]) / 2


@pytest.mark.parametrize(
    ("condition", "entries"),
    [
        ("block_size_y = 1 and (tile_size_x = 1 or TILE_SIZE_X = 2)", 160),
        ("case when tile_size_x = 1 and use_shmem = 0 then true end and device <> 'use_shmem and'", 40),
        ('"tile_size_x" // 2 = 0 -- and use_shmem = 0', 80),
        ("params['tile_size_x'] = '3'", 40),
    ],
)
def test_a_condition_is_read_as_sql(connection, condition, entries):
    rest = restrict(connection, [condition, "kernel = 'small'"], ["kernel", "device", "space_id"])
    query = f"select avg(entries) from tuning_coverage where {' and '.join(rest)}"
    assert connection.sql(query).fetchall() == [approx((entries,))]


@pytest.mark.parametrize(
    ("condition", "message"),
    [
        ("blok_size_x > 16", "Did you mean 'block_size_x'"),
        ("block_size_x > 16 or impact > 2", "both a parameter and the column impact"),
        ("block_size_x > nothing", "nothing"),
    ],
)
def test_a_bad_condition_is_refused(connection, condition, message):
    with pytest.raises(PerflakeError, match=message):
        restrict(connection, [condition], ["impact"])
