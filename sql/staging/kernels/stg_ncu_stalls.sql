-- One row is a launch, with the commonest reason for which its warps stalled.
-- ncu has three families of stall metrics. Their units differ, so only the fullest one of a launch is ranked.
create view stg_ncu_stalls as
with readings as (
    select
        campaign, launch_id, of_kernel, of_device, metric, value,
        regexp_extract(
            metric,
            '^(?:smsp__(?:average_warps?_(?:latency_)?|warps?_)issue_stalled_|Advice: stall )'
            || '(\w+?)(?:_per_issue_active\.ratio|_per_warp_active\.pct|\.ratio)?$',
            1
        ) as stall,
    from stg_launch_metrics
    where contains(metric, 'issue_stalled_') or starts_with(metric, 'Advice: stall ')
)

select
    campaign, launch_id, of_kernel, of_device,
    arg_max(stall, (value, stall)) filter (where stall != 'selected' and value > 0) as top_stall,
from readings
where stall != '' and value is not null
group by campaign, launch_id, of_kernel, of_device, replace(metric, stall, '')
qualify row_number() over (
    partition by campaign, launch_id, of_kernel, of_device order by count(*) desc, min(metric) desc
) = 1
