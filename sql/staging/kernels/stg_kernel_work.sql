-- One row is a kernel's launch with its tensor work, and with what else was counted or declared for it.
-- Tensor cores count as used if their pipe was busy 2% of the time: compilers also send it a few fp16
-- instructions. If no counter tells, the names that NVIDIA's and AMD's libraries give such kernels do.
-- Plain fp16 (HFMA2.MMA) can fill that pipe alone, which gives half of the fp16 peak and no tensor work.
-- An instruction is 512 operations only on Volta, so elsewhere a count of instructions is no count of work.
create view stg_kernel_work as
with names as (
    select
        kernel,
        short_kernel_name(kernel) as short_name,
        regexp_matches(
            kernel,
            '(?i)tensor(op|\d+x)|[ghiw]mma|xmma.*(tf32|f16|i8|e[45]m)|[hsi](884|1688|16816|16832)|nvjet'
            || '|_MI\d+x\d+|flash_(fwd|bwd)\w*_kernel|fmha_'
        ) as has_tensor_name,
    from (select distinct kernel from kernel_launches)
),

joined as (
    select
        launches.* exclude (duration_s, kernel, device, of_kernel, of_device),
        nullif(launches.of_kernel, '') as kernel,
        nullif(launches.of_device, '') as device,
        names.* exclude (kernel),
        facts.* exclude (campaign, launch_id, of_kernel, of_device),
        counted.clock_hz,
        counted.rates,
        counted.bases,
        paths.tensor_path as path,
        paths.tensor_type as path_type,
        paths.peak * counted.clock_hz as path_peak,
        coalesce(launches.duration_s, counted.duration_s) as duration_s,
        coalesce(paths.work * counted.clock_hz, paths.operations / counted.duration_s) as path_rate,
        launches.kind is not null and counted.launch_id is null as is_traced,
        coalesce(facts.capability = 7, launches.of_device ilike '%V100%', false) as is_volta,
    from stg_own_launches as launches
    left join stg_kernel_rates as counted using (campaign, launch_id, of_kernel, of_device)
    left join stg_kernel_tensor as paths using (campaign, launch_id, of_kernel, of_device)
    left join stg_kernel_facts as facts using (campaign, launch_id, of_kernel, of_device)
    left join names on launches.of_kernel = names.kernel
    where coalesce(launches.kind, 'kernel') = 'kernel'
)

select
    *,
    case
        when path_rate > 0 then true
        when path_rate = 0 and tensor_busy < 0.02 + 2 * rates['fp16'] / rates['peak_fp16'] then false
        when tensor_busy is not null then tensor_busy >= 0.02
        else coalesce(has_tensor_instructions, path_rate > 0, nullif(has_tensor_name, false))
    end as uses_tensor,
    case
        when lacks_matrix_counters then null
        when path_rate > 0 then path_rate
        when is_volta and rates['tensor'] is not null then rates['tensor']
        when not uses_tensor then coalesce(path_rate, if(rates['tensor'] = 0, 0, null))
    end as tensor_rate,
    case when tensor_rate > 0 then if(path_rate > 0, path, bases['tensor']) end as tensor_path,
    case when tensor_rate > 0 then if(path_rate > 0, path_type, 'f16') end as tensor_type,
    case when tensor_rate > 0 then if(path_rate > 0, path_peak, rates['peak_tensor']) end as tensor_peak,
from joined
