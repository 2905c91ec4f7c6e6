-- One row is a row of kernel_launches that no other file states better: see stg_repeated_profiles.
-- `of_kernel` and `of_device` are the keys of stg_launch_metrics.
create view stg_own_launches as
select *, coalesce(kernel, '') as of_kernel, coalesce(device, '') as of_device,
from kernel_launches
anti join stg_repeated_profiles using (campaign, source_id, run_id)
