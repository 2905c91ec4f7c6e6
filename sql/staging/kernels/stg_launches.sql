-- One row is a row of kernel_launches with its kind and duration, whether a trace or its counters state that.
create view stg_launches as
select
    launches.* exclude (kind, duration_s, kernel, device, of_kernel, of_device),
    nullif(launches.of_kernel, '') as kernel,
    nullif(launches.of_device, '') as device,
    coalesce(launches.kind, 'kernel') as kind,
    coalesce(launches.duration_s, counted.duration_s) as duration_s,
from stg_own_launches as launches
left join stg_kernel_rates as counted using (campaign, launch_id, of_kernel, of_device)
