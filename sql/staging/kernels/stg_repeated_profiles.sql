-- One row is a run's part of a file that repeats an Nsight Systems profile of the same campaign, such as the
-- statistics in a job's log beside the report. Their launches and summed nanoseconds are equal.
-- A trace counts before statistics. Two traces are one only if they also began in the same microsecond, and
-- two sets of statistics only if they are CSV and text in one folder. The rows of
-- stg_repeated_amd_profiles and stg_repeated_ncu_profiles follow.
create view stg_repeated_profiles as
with files as (
    select
        source_id,
        regexp_replace(path, '[^/]*$', '') as folder,
        case when list_contains(formats, 'nsys') then 1 when path like '%.csv%' then 2 else 3 end as standing,
    from sources
    where list_has_any(formats, ['nsys', 'nsys-stats'])
),

parts as (
    select
        campaign, source_id, run_id, kind,
        sum(invocations) as launches,
        sum((duration_s * invocations * 1e9)::hugeint) as nanoseconds,
    from kernel_launches
    where kind in ('kernel', 'copy') and source_id in (select source_id from files)
    group by all
),

-- A trace has a run for each process, and its statistics sum them all.
profiles as (
    select
        parts.campaign, parts.source_id, files.folder, files.standing,
        if(files.standing = 1, null, parts.run_id) as only_run,
        min(runs.started_at) as started_at,
        sum(parts.launches) filter (where parts.kind = 'kernel') as launches,
        sum(parts.nanoseconds) filter (where parts.kind = 'kernel') as kernel_ns,
        sum(parts.nanoseconds) filter (where parts.kind = 'copy') as copy_ns,
    from parts
    inner join files on parts.source_id = files.source_id
    inner join runs on parts.campaign = runs.campaign and parts.run_id = runs.run_id
    group by all
)

select distinct echo.campaign, echo.source_id, parts.run_id
from profiles as echo
inner join profiles as original
    on
        echo.campaign = original.campaign
        and echo.launches = original.launches
        and echo.kernel_ns = original.kernel_ns
        and coalesce(echo.copy_ns = original.copy_ns, true)
inner join parts on echo.source_id = parts.source_id and coalesce(echo.only_run = parts.run_id, true)
where case
    when echo.standing = 1
        then original.standing = 1 and echo.started_at = original.started_at
            and original.source_id < echo.source_id
    else original.standing = 1 or (original.standing < echo.standing and original.folder = echo.folder)
end
union all
select campaign, source_id, run_id from stg_repeated_amd_profiles
union all
select campaign, source_id, run_id from stg_repeated_ncu_profiles
