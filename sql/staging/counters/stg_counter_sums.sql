-- One row is a run with events, summed in a single pass over `measurements`. `sums` has an item for each of
-- `stg_counter_events()`, which is NaN if a reading was not counted. These are the run's totals if it
-- `is_plain`: each perf process printed each event once, for the whole task, under its usual name.
-- In `seen` each event has three bits: read in all code, read in user code only, and read in some other way.
create view stg_counter_sums as  -- noqa: disable=PRS
with readings as (
    select
        campaign, run_id, metric, value, unit, scope, offset_s, running_fraction, quality,
        list_position(stg_counter_events(), metric) as event,
        coalesce(value, 'nan') as amount,
        case
            when event > 3 and raw_name = metric then 0
            when event is null then null
            when event = 1 then if(raw_name = 'time elapsed', 0, null)
            when event <= 3 and unit is distinct from 's' then 2
            when raw_name = metric then 0
            when ends_with(raw_name, ':u') and strlen(raw_name) = strlen(metric) + 2 then 1
            else 2
        end as way,
        1::bigint << (3 * event + way) as flag,
    from measurements
    -- The names of energy, memory traffic and floating-point work have `_` or `energy-`, and few others do.
    -- As several conditions these would join the scan, and a campaign's filter then no longer could.
    where if(
        region is null and (event is not null or contains(metric, '_') or starts_with(metric, 'energy-')),
        cardinality(problem), 1
    ) = 0
),

runs_summed as (
    select
        campaign,
        run_id,
        [
            null,
            sum(if(event = 2, amount, null)), sum(if(event = 3, amount, null)),
            sum(if(event = 4, amount, null)), sum(if(event = 5, amount, null)),
            sum(if(event = 6, amount, null)), sum(if(event = 7, amount, null)),
            sum(if(event = 8, amount, null)), sum(if(event = 9, amount, null)),
            sum(if(event = 10, amount, null)), sum(if(event = 11, amount, null)),
            sum(if(event = 12, amount, null)), sum(if(event = 13, amount, null)),
            sum(if(event = 14, amount, null)), sum(if(event = 15, amount, null)),
            sum(if(event = 16, amount, null)), sum(if(event = 17, amount, null)),
            sum(if(event = 18, amount, null)), sum(if(event = 19, amount, null))
        ] as sums,
        max(case
            when event = 1 and unit = 's' and scope is null and offset_s is null
                then if(quality = 'damaged', 'nan', value)
        end) as longest_s,
        min(case when flag is not null and value is not null then running_fraction end) as least_fraction,
        bit_or(flag) as seen,
        sum(flag) as flag_sum,
        count(flag) as n_readings,
        count(scope) + count(offset_s) > 0 or bool_or(quality = 'damaged') is true as is_uneven,
        count(event) < count(*) as has_others,
    from readings
    group by campaign, run_id
)

select
    campaign, run_id, sums, seen, has_others,
    nullif(longest_s, 'nan') as wall_s,
    coalesce(least_fraction, 1) as running_fraction,
    n_readings // bit_count(seen) as blocks,
    coalesce(seen >= 64, false) as has_events,
    -- The lowest of every three bits.
    (1::bigint << 60) // 7 as firsts,
    has_events and not is_uneven
    and n_readings = blocks * bit_count(seen)
    and flag_sum = blocks::hugeint * seen
    and seen & (seen >> 1) & firsts = 0
    and (seen >> 2) & firsts = 0 as is_plain,
from runs_summed;
