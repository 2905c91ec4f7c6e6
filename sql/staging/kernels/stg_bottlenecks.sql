-- One row is a launch with counters, and what limits it. The view `bottlenecks` gives the rule.
-- Where the profiler does not say how busy a unit was, its rate over its peak stands in. That is a lower
-- bound, so it can show that a unit limits the launch but not that none does.
create macro stg_bottlenecks(points_table) as table
with rated as (
    select
        campaign, source_id, launch_id, run_id, ordinal, invocations, benchmark, problem, variant, options,
        machine, workers, short_name, grid, block, region, duration_s, tensor_busy, uses_tensor,
        is_amd,
        coalesce(kernel, '') as of_kernel,
        coalesce(device, '') as of_device,
        max(fraction_of_peak) filter (where not is_estimate) as of_work,
        max(fraction_of_peak) filter (where precision = 'tensor' and not is_estimate) as of_tensor,
        max(fraction_of_bandwidth) filter (where level = 'dram' and not is_estimate) as of_dram,
        max(fraction_of_bandwidth) filter (where level = 'l2') as of_l2,
        max(fraction_of_bandwidth) filter (where level = 'l1') as of_l1,
    from query_table(points_table)
    where launch_id is not null
    group by all
),

busy as (
    select
        rated.* exclude (tensor_busy, of_work, of_tensor, of_dram, of_l2, of_l1, of_kernel, of_device),
        nullif(rated.of_kernel, '') as kernel,
        nullif(rated.of_device, '') as device,
        coalesce(used.compute_fraction, greatest(rated.of_work, rated.tensor_busy)) as compute_fraction,
        coalesce(used.tensor_fraction, rated.tensor_busy, rated.of_tensor) as tensor_fraction,
        coalesce(used.dram_fraction, rated.of_dram) as dram_fraction,
        coalesce(used.l2_fraction, rated.of_l2) as l2_fraction,
        coalesce(used.l1_fraction, rated.of_l1) as l1_fraction,
        used.memory_fraction as stated_memory,
        used.compute_fraction is not null
        and coalesce(used.memory_fraction, used.dram_fraction + used.l2_fraction + used.l1_fraction)
        is not null as is_complete,
        used.occupancy, used.possible_occupancy, used.occupancy_limit, used.waves, used.registers,
        used.spills,
        coalesce(stalls.top_stall, used.top_stall) as top_stall,
    from rated
    left join stg_kernel_usage as used using (campaign, launch_id, of_kernel, of_device)
    left join stg_ncu_stalls as stalls using (campaign, launch_id, of_kernel, of_device)
),

compared as (
    select
        *,
        coalesce(stated_memory, greatest(dram_fraction, l2_fraction, l1_fraction)) as memory_fraction,
        greatest(compute_fraction, memory_fraction) as busiest,
        -- ncu's figure for memory is that of its busiest unit. L1's own figure leaves out idle cycles, and
        -- so may exceed it.
        case
            when abs(dram_fraction - memory_fraction) < 0.005 then 'dram'
            when abs(l2_fraction - memory_fraction) < 0.005 then 'l2'
            when l1_fraction > memory_fraction - 0.005 then 'l1'
            when greatest(dram_fraction, l2_fraction, l1_fraction) > 0.9 * memory_fraction
                then case greatest(dram_fraction, l2_fraction, l1_fraction)
                    when dram_fraction then 'dram' when l2_fraction then 'l2' else 'l1'
                end
            else 'memory'
        end as memory_unit,
        -- A load or store keeps both the SM and L1 busy, so a tie goes to memory.
        case
            when memory_fraction >= coalesce(compute_fraction, 0) - 0.001 then memory_unit
            when tensor_fraction >= 0.9 * compute_fraction and uses_tensor is not false then 'tensor'
            else 'compute'
        end as busiest_unit,
    from busy
)

select
    * exclude (uses_tensor, stated_memory, is_complete, memory_unit, busiest_unit),
    case
        when busiest >= if(is_complete, 0.6, 0.8) then busiest_unit
        when is_complete then if(waves < 1, 'grid', 'latency')
    end as limiter,
    case
        when limiter is null and is_amd then 'not all units were measured: profile with rocprof-compute'
        when limiter is null then 'not all units were measured: profile with ncu --section SpeedOfLight'
        when limiter = 'grid' then format('the grid fills {:.0f}% of the GPU', 100 * waves)
        when limiter = 'latency' then format('no unit is busier than {:.0f}%', 100 * busiest)
        else format('{} is {:.0f}% busy', limiter, 100 * busiest)
    end as reason,
from compared
