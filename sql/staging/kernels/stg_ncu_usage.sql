-- One row is a launch, with what ncu's counters say about how busy the GPU was. See `bottlenecks`.
-- The plain tests in the WHERE are made once for each name in a file, and all else for each row.
create view stg_ncu_usage as
with readings as (
    select
        campaign, launch_id, of_kernel, of_device, value,
        replace(metric, '.avg.pct_of_peak_sustained_', ' ') as name,
        case
            when starts_with(metric, 'launch__occupancy_limit_') then split_part(metric, 'limit_', 2)
        end as block_limit,
    from stg_launch_metrics
    where
        contains(metric, '__throughput.avg.pct') or contains(metric, 'gpu__compute_memory_throughput.avg.pct')
        or contains(metric, 'gpu__dram_throughput.avg.pct') or starts_with(metric, 'launch__occupancy_limit_')
        or metric in ('launch__waves_per_multiprocessor', 'launch__registers_per_thread')
        or starts_with(metric, 'sm__warps_active.avg.pct') or starts_with(metric, 'sm__maximum_warps_per')
        or contains(metric, 'spilling')
        or ends_with(metric, 'op_local_ld.sum') or ends_with(metric, 'op_local_st.sum')
        or ends_with(metric, '_local_op_ld.sum') or ends_with(metric, '_local_op_st.sum')
),

figures as (
    select
        campaign, launch_id, of_kernel, of_device,
        max(if(name = 'sm__throughput elapsed', value, null)) / 100 as compute_fraction,
        max(if(name = 'gpu__compute_memory_throughput elapsed', value, null)) / 100 as memory_fraction,
        max(if(name in ('gpu__dram_throughput elapsed', 'dram__throughput elapsed'), value, null))
        / 100 as dram_fraction,
        max(if(name = 'lts__throughput elapsed', value, null)) / 100 as l2_fraction,
        max(if(name in ('l1tex__throughput active', 'l1tex__throughput elapsed'), value, null))
        / 100 as l1_fraction,
        max(if(name = 'sm__warps_active active', value, null)) / 100 as occupancy,
        max(if(name = 'sm__maximum_warps_per_active_cycle_pct', value, null)) / 100 as possible_occupancy,
        -- Of equal limits, the one on warps is named: lifting the other would not help.
        arg_min(block_limit, (value, block_limit != 'warps', block_limit = 'blocks', block_limit))
        filter (where block_limit is not null and value is not null) as tightest,
        count(if(block_limit is null, null, value)) as limits,
        max(if(name = 'launch__waves_per_multiprocessor', value, null)) as waves,
        max(if(name = 'launch__registers_per_thread', value, null))::integer as registers,
        coalesce(
            max(if(regexp_matches(name, 'spilling_requests$|register_spilling_mem_'), value, null)),
            max(if(regexp_matches(name, '_local_(op_)?(ld|st)\.sum$'), value, null))
        ) > 0 as spills,
    from readings
    group by campaign, launch_id, of_kernel, of_device
)

select
    * exclude (tightest, limits),
    case when limits >= 4 then replace(tightest, 'shared_mem', 'shared memory') end as occupancy_limit,
from figures
