-- One row is an NVTX, ROCTX or PyTorch range of a run, over all its calls. A launch belongs to the ranges
-- that were open when the CPU made it, even if the GPU ran it later. A range includes those inside it, so
-- the rows do not add up. ncu states only the launches that it was told to profile.
-- key: run_id, region
-- show: benchmark, variant, region, calls, cpu_s, gpu_s
-- order: campaign, benchmark, natural_key(problem), variant, run_id, gpu_s desc nulls last, cpu_s desc,
--   region
-- column region: The range's name, after its NVTX domain and a colon if it has one.
-- column calls: How often the range was entered.
-- column cpu_s: The time between entering and leaving it, summed over its calls.
-- column gpu_s: The summed time of the kernels, copies and graphs launched in it, if the file says.
create view range_times as
with ranges as (
    select
        campaign,
        run_id,
        region,
        sum(value) filter (where metric = 'range_calls')::bigint as calls,
        sum(value) filter (where metric = 'range_cpu_time') as cpu_s,
        sum(value) filter (where metric = 'range_gpu_time') as gpu_s,
    from measurements
    anti join stg_repeated_profiles using (campaign, source_id, run_id)
    where metric in ('range_calls', 'range_cpu_time', 'range_gpu_time')
    group by all
)

select
    ranges.campaign,
    runs.source_id,
    ranges.run_id,
    runs.benchmark,
    runs.problem,
    runs.variant,
    runs.options,
    runs.machine,
    runs.device,
    runs.workers,
    runs.repetition,
    runs.profiler,
    runs.status,
    ranges.region,
    ranges.calls,
    ranges.cpu_s,
    ranges.gpu_s,
from ranges
inner join stg_runs as runs on ranges.campaign = runs.campaign and ranges.run_id = runs.run_id
