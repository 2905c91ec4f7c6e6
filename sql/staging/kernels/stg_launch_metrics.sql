-- One row is a row of kernel_metrics, with the names of its launch's kernel and device, or '' for none.
-- Every step keeps the names among its keys, so that a condition on one reaches the scans. DuckDB passes it
-- on only through a plain `=`, hence no NULL, and only if the view's own column is made from the key.
create view stg_launch_metrics as
select
    campaign, launch_id, coalesce(kernel, '') as of_kernel, coalesce(device, '') as of_device,
    metric, value, unit,
from kernel_metrics
inner join kernel_launches using (campaign, launch_id)
