-- One row is a launch's busiest tensor path: a data type and sparsity on NVIDIA, a data type on AMD.
-- NVIDIA's paths overlap, so they are never added. `work` and `peak` are per cycle, `operations` in all.
-- `tensor_type` names the dense ceiling that fits the path. A sparse path, or one of mixed types, has none.
create view stg_kernel_tensor as
with paths as (
    select
        campaign, launch_id, of_kernel, of_device,
        lower(regexp_extract(metric, '(?:tensor|MOPS)_(\w+)', 1)) as tensor_path,
        max(value) filter (where ends_with(metric, '.sum.per_cycle_elapsed')) as work,
        max(value) filter (where ends_with(metric, '.sum.peak_sustained')) as peak,
        coalesce(
            max(value) filter (where ends_with(metric, '.sum')),
            512 * max(value) filter (where starts_with(metric, 'SQ_'))
        ) as operations
    from stg_launch_metrics
    where starts_with(metric, 'sm__ops_path_tensor_') or starts_with(metric, 'SQ_INSTS_VALU_MFMA_MOPS_')
    group by all
)

select
    *,
    regexp_replace(tensor_path, '^.*src_|_(dst|sparsity)_.*', '', 'g') as source_type,
    case
        when ends_with(tensor_path, 'sparsity_on') then null
        when source_type in ('f64', 'f32', 'tf32', 'f16', 'bf16', 'f8', 'i8') then source_type
        when source_type in ('fp64', 'fp16', 'fp8', 'fp4') then replace(source_type, 'fp', 'f')
        when source_type = 'int8' then 'i8'
        when source_type = 'xf32' then 'tf32'
        when source_type = 'fp4_fp6_fp8' then 'f8'
        when source_type = 'f6f4' then 'f4'
    end as tensor_type,
from paths
where coalesce(work, operations) is not null
qualify row_number() over (
    partition by campaign, launch_id, of_kernel, of_device
    order by
        nullif(work, 0) / nullif(peak, 0) desc nulls last,
        work desc, operations desc, length(tensor_path) desc, tensor_path asc
) = 1
