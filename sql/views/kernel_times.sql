-- One row is a kernel, a direction of copies or a CUDA graph, in one run on one GPU, over all its launches.
-- Streams overlap, so the times may add up to more than the GPU was busy. ncu records only the launches that
-- it was told to profile, and no copies.
-- key: run_id, device, device_index, kind, kernel
-- show: benchmark, variant, device, short_name, kind, launches, total_s, median_s, share, reason
-- order: campaign, benchmark, natural_key(problem), variant, run_id, device_index, total_s desc nulls last,
--   kernel
-- column kind: kernel, copy, memset, or graph for the replays of a CUDA graph whose kernels were not traced.
-- column kernel: The kernel's name, a direction such as `memcpy HtoD`, or `graph` and its number.
-- column short_name: The kernel's name without namespaces, template arguments and parameters.
-- column launches: How often it ran, the first launch included.
-- column total_s: Its summed time on the GPU.
-- column mean_s: The mean time of a launch.
-- column median_s: The median time of a launch. NULL for a summary that states none.
-- column bytes: What the copies or memsets moved in all.
-- column share: Its part of all the time that the run recorded on this GPU. NULL if launches are missing.
-- column share_of_kind: Its part of the time of its kind, which is the percentage that `nsys stats` prints.
-- column reason: Why there is no share.
create view kernel_times as
with summed as (
    select
        campaign, run_id, device, device_index, kind, kernel,
        sum(invocations)::bigint as launches,
        if(count(duration_s) = count(*), sum(duration_s * invocations), null) as total_s,
        case
            when max(invocations) = 1 then median(duration_s)
            when count(*) = 1 then any_value(median_s)
        end as median_s,
        if(count(bytes) = count(*), sum(bytes)::bigint, null) as bytes,
    from stg_launches
    group by all
)

select
    summed.campaign,
    runs.source_id,
    summed.run_id,
    runs.benchmark,
    runs.problem,
    runs.variant,
    runs.options,
    runs.machine,
    runs.workers,
    runs.repetition,
    runs.profiler,
    runs.status,
    summed.device,
    summed.device_index,
    summed.kind,
    summed.kernel,
    if(summed.kind = 'kernel', short_kernel_name(summed.kernel), summed.kernel) as short_name,
    summed.launches,
    summed.total_s,
    summed.total_s / summed.launches as mean_s,
    summed.median_s,
    summed.bytes,
    if(runs.status = 'incomplete', 'the run is incomplete', runs.context['gpu_events_missing']) as reason,
    if(reason is null, summed.total_s / nullif(sum(summed.total_s) over gpu, 0), null) as share,
    if(reason is null, summed.total_s / nullif(sum(summed.total_s) over gpu_kind, 0), null) as share_of_kind,
from summed
left join stg_runs as runs on summed.campaign = runs.campaign and summed.run_id = runs.run_id
window
    gpu as (partition by summed.campaign, summed.run_id, summed.device, summed.device_index),
    gpu_kind as (partition by summed.campaign, summed.run_id, summed.device, summed.device_index, summed.kind)
