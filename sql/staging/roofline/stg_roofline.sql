-- One row is a point of stg_roofed_points under its roof. The view `roofline` describes the columns.
-- Other work is stray in a launch that uses tensor cores, unless it is shown to weigh more than theirs.
create view stg_roofline as
with weighed as (
    select
        *,
        ops_per_s / peak_ops_per_s as fraction_of_peak,
        greatest(tensor_busy, max(if(precision = 'tensor', fraction_of_peak, null)) over launch) as load,
        max(if(precision = 'tensor', ops_per_s, null)) over launch as tensor_rate,
        coalesce(uses_tensor and precision != 'tensor', false)
        and not coalesce(fraction_of_peak > load, ops_per_s > tensor_rate, false) as is_stray,
    from stg_roofed_points
    window launch as (partition by campaign, launch_id, kernel, device)
)

select
    * exclude (load, tensor_rate, tensor_type, nodes, node_threads),
    case when precision = 'tensor' then tensor_type end as tensor_type,
    ops_per_s / nullif(bytes_per_s, 0) as intensity,
    peak_ops_per_s / peak_bytes_per_s as ridge_intensity,
    case
        when bytes_per_s = 0 or intensity >= ridge_intensity then peak_ops_per_s
        when intensity < ridge_intensity then intensity * peak_bytes_per_s
    end as attainable_ops_per_s,
    case when not is_stray then nullif(ops_per_s, 0) / nullif(attainable_ops_per_s, 0) end
        as fraction_of_roof,
    bytes_per_s / peak_bytes_per_s as fraction_of_bandwidth,
    case
        when fraction_of_roof is not null then if(intensity < ridge_intensity, 'memory', 'compute')
    end as bound,
    greatest(fraction_of_peak, fraction_of_bandwidth) > 1 as above_roof,
    case
        when fraction_of_roof is not null then null
        when precision is null and launch_id is null then 'no work was counted'
        when precision is null and is_amd then 'no work was counted: profile with rocprof-compute'
        when precision is null then 'no work was counted: profile with ncu --set roofline, or declare it'
        when is_stray and tensor_rate is null then 'its tensor work was not counted: declare it'
        when ops_per_s = 0 then 'no ' || precision || ' work'
        when is_stray then 'its main work is on tensor cores'
        when bytes_per_s is null then level || ' traffic was not measured'
        when work_origin = 'perf' and nodes > 1 then 'perf may not have counted all of its nodes'
        else concat(
            'no ', if(peak_ops_per_s is null, precision, level), ' ceiling',
            ' for ' || node_threads || ' threads: launch ceilings --threads ' || node_threads
        )
    end as reason
from weighed
