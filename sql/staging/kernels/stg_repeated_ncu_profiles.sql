-- One row is a run's part of a file that repeats the ncu report beside it, as an export does. They have one
-- base name and equally many launches, whose times agree as far as ncu prints them: to two decimals.
create view stg_repeated_ncu_profiles as
with files as (
    select
        source_id,
        regexp_replace(path, '(\.ncu-rep)?(\.\w+)?(\.(gz|bz2|xz|zst))?$', '') as base,
        list_contains(formats, 'ncu-report') as is_report,
    from sources
    where list_has_any(formats, ['ncu-report', 'ncu-csv', 'ncu'])
    qualify count(distinct is_report) over (partition by campaign, base) > 1
),

durations as (
    select campaign, launch_id, max(value) as duration_s
    from kernel_metrics
    where metric = 'gpu__time_duration.sum' and value > 0 and source_id in (select source_id from files)
    group by all
),

profiles as (
    select
        launches.campaign, launches.source_id, files.base, files.is_report,
        list(distinct launches.run_id) as run_ids,
        sum(launches.invocations) as launch_count,
        sum(durations.duration_s * launches.invocations) as total_s,
        sum(0.0051 * pow(1000, floor(log(durations.duration_s) / 3)) * launches.invocations) as rounding_s,
    from kernel_launches as launches
    inner join files on launches.source_id = files.source_id
    inner join durations
        on launches.campaign = durations.campaign and launches.launch_id = durations.launch_id
    group by all
)

select echo.campaign, echo.source_id, unnest(echo.run_ids) as run_id
from profiles as echo
inner join profiles as original
    on echo.campaign = original.campaign and echo.base = original.base
    and echo.launch_count = original.launch_count
where original.is_report and not echo.is_report and abs(echo.total_s - original.total_s) <= echo.rounding_s
