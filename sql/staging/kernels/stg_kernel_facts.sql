-- One row is a launch, with what its profile says about the card and about its use of the tensor cores.
-- `tensor_busy` is a fraction. The memory moves data on both edges of its clock, which ncu gives in kHz.
create view stg_kernel_facts as
with readings as (
    select
        campaign, launch_id, of_kernel, of_device,
        metric,
        value,
        regexp_matches(metric, '^sm__pipe_(tensor\w*|tc)_cycles_active\w*\.avg\.pct_of_peak') as is_pipe,
    from stg_launch_metrics
    -- Plain tests like these are made once for each name in a file, and a regular expression for each row.
    where
        starts_with(metric, 'device__attribute_compute_capability')
        or metric in ('device__attribute_clock_rate', 'device__attribute_memory_clock_rate')
        or metric = 'device__attribute_multiprocessor_count'
        or metric in ('device__attribute_global_memory_bus_width', 'device__cu_count', 'launch__sm_count')
        or contains(metric, 'pipe_tensor') or contains(metric, 'pipe_tc') or contains(metric, 'MFMA')
        or metric = 'Advice: tensor pipe'
)

select
    campaign, launch_id, of_kernel, of_device,
    coalesce(
        max(if(metric = 'launch__sm_count', value, null)),
        max(if(metric in ('device__attribute_multiprocessor_count', 'device__cu_count'), value, null))
    ) as units,
    max(if(metric = 'device__attribute_clock_rate', value, null)) * 1e3 as top_clock_hz,
    nullif(
        max(if(metric = 'device__attribute_global_memory_bus_width', value, null)) / 8
        * max(if(metric = 'device__attribute_memory_clock_rate', value, null)) * 2e3,
        0
    ) as bus_bytes_per_s,
    max(if(metric = 'device__attribute_compute_capability_major', value, null))
    + max(if(metric = 'device__attribute_compute_capability_minor', value, null)) / 10 as capability,
    coalesce(
        max(if(is_pipe and ends_with(metric, '_elapsed'), value, null)),
        max(if(is_pipe, value, null)),
        max(if(metric = 'Advice: tensor pipe', value, null))
    ) / 100 as tensor_busy,
    max(value) filter (
        where regexp_matches(metric, '^sm(sp)?__inst_executed_pipe_tensor\w*\.(sum|avg)($|\.per_|\.pct_)')
        or regexp_matches(metric, '^SQ_(INSTS_(VALU_)?MFMA(_[BFIX]\w+)?|VALU_MFMA_BUSY_CYCLES)$')
    ) > 0 as has_tensor_instructions,
    -- A matrix instruction is at least one unit of 512 operations, so fewer units mean a missing data type.
    max(if(metric in ('SQ_INSTS_MFMA', 'SQ_INSTS_VALU_MFMA'), value, null))
    > sum(value) filter (where starts_with(metric, 'SQ_INSTS_VALU_MFMA_MOPS_')) as lacks_matrix_counters,
from readings
group by campaign, launch_id, of_kernel, of_device
