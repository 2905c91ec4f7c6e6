-- One row is a launch that rocprof counted, and how busy the GPU's parts were, by rocprof-compute's formulas.
-- These divide by GRBM_GUI_ACTIVE, which also counts the profiler's own work around a launch. So no more
-- cycles are taken than fit into the launch at the highest clock. SQ counters tick every fourth cycle.
create view stg_amd_usage as
with counters as (
    select campaign, launch_id, of_kernel, of_device, map(list(metric), list(value)) as c,
    from (
        select campaign, launch_id, of_kernel, of_device, metric, max(value) as value,
        from stg_launch_metrics
        where
            starts_with(metric, 'SPI_RA_')
            or metric in (
                'device__cu_count', 'device__xcd_count', 'device__max_waves_per_cu', 'device__max_clock_mhz',
                'device__l2_channels', 'device__memory_gb_per_s', 'GRBM_GUI_ACTIVE', 'SQ_WAVES',
                'SQ_WAVE_CYCLES', 'SQ_WAIT_ANY', 'SQ_WAIT_INST_ANY', 'SQ_ACTIVE_INST_VALU',
                'SQ_VALU_MFMA_BUSY_CYCLES', 'TCC_REQ_sum', 'TCP_TOTAL_CACHE_ACCESSES_sum',
                'Scratch_Per_Workitem', 'Scratch_Size', 'scr'
            )
        group by campaign, launch_id, of_kernel, of_device, metric
    )
    group by campaign, launch_id, of_kernel, of_device
),

clocked as (
    select
        campaign, launch_id, of_kernel, of_device,
        c,
        rates['dram'] as dram_bytes_per_s,
        -- rocprof-compute describes a model that it does not know as one die, with one die's share of memory.
        coalesce(c['device__xcd_count'], 1) as stated_dies,
        case
            when generation = 3 and c['device__cu_count'] > 38 * stated_dies then c['device__cu_count'] / 38
            when generation = 4 and c['device__cu_count'] > 32 * stated_dies then c['device__cu_count'] / 32
            else stated_dies
        end as dies,
        dies / coalesce(c['device__xcd_count'], dies) as correction,
        c['GRBM_GUI_ACTIVE'] / dies as active_cycles,
        duration_s * coalesce(c['device__max_clock_mhz'] * 1e6, 'inf'::double) as most_cycles,
        if(most_cycles > 0 and active_cycles > 0, least(most_cycles, active_cycles), null) as cycles,
        cycles * c['device__cu_count'] as cu_cycles,
        list_max([
            { 'cycles': coalesce(c['SPI_RA_WAVE_SIMD_FULL_CSN'], 0), 'resource': 'warps' },
            { 'cycles': 4 * coalesce(c['SPI_RA_WVLIM_STALL_CSN'], 0), 'resource': 'warps' },
            { 'cycles': coalesce(c['SPI_RA_VGPR_SIMD_FULL_CSN'], 0), 'resource': 'registers' },
            { 'cycles': coalesce(c['SPI_RA_SGPR_SIMD_FULL_CSN'], 0), 'resource': 'registers' },
            { 'cycles': 4 * coalesce(c['SPI_RA_LDS_CU_FULL_CSN'], 0), 'resource': 'shared memory' },
            { 'cycles': 4 * coalesce(c['SPI_RA_BAR_CU_FULL_CSN'], 0), 'resource': 'barriers' },
            { 'cycles': 4 * coalesce(c['SPI_RA_TGLIM_CU_FULL_CSN'], 0), 'resource': 'blocks' }
        ]) as longest_wait,
    from counters
    inner join stg_amd_architectures using (campaign, launch_id, of_kernel, of_device)
    left join stg_kernel_rates using (campaign, launch_id, of_kernel, of_device)
)

select
    campaign, launch_id, of_kernel, of_device,
    c['SQ_VALU_MFMA_BUSY_CYCLES'] / (4 * cu_cycles) as tensor_fraction,
    greatest(c['SQ_ACTIVE_INST_VALU'] / cu_cycles, tensor_fraction) as compute_fraction,
    dram_bytes_per_s / (1e9 * c['device__memory_gb_per_s'] * correction) as dram_fraction,
    c['TCC_REQ_sum'] / (cycles * c['device__l2_channels'] * correction) as l2_fraction,
    c['TCP_TOTAL_CACHE_ACCESSES_sum'] / cu_cycles as l1_fraction,
    4 * c['SQ_WAVE_CYCLES'] / (cu_cycles * c['device__max_waves_per_cu']) as occupancy,
    if(longest_wait.cycles > 0, longest_wait.resource, null) as occupancy_limit,
    -- Where registers or shared memory ran out, fewer wavefronts fit than there are slots for.
    case
        when coalesce(occupancy_limit, 'warps') = 'warps'
            then c['SQ_WAVES'] / (c['device__cu_count'] * c['device__max_waves_per_cu'])
    end as waves,
    coalesce(c['Scratch_Per_Workitem'], c['Scratch_Size'], c['scr']) > 0 as spills,
    case
        when c['SQ_WAIT_ANY'] > c['SQ_WAIT_INST_ANY'] then 'dependency_wait'
        when c['SQ_WAIT_ANY'] < c['SQ_WAIT_INST_ANY'] then 'issue_wait'
    end as top_stall,
from clocked
