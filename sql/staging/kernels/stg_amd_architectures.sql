-- One row is a launch that rocprof counted, and its GPU's generation of CDNA: 2 (MI200, and the GPUs before
-- it), 3 (MI300) or 4 (MI350). The profile's own word goes before the device's name, and that before what the
-- counters' names show. `traits` are the terms by which stg_amd_formulas are tied to a generation.
create view stg_amd_architectures as
with signs as (
    select
        campaign, launch_id, of_kernel, of_device,
        max(value) filter (where metric = 'device__gfx_version') as version,
        bool_or(starts_with(metric, 'TCC_EA_')) as has_early_names,
        bool_or(starts_with(metric, 'TCC_EA0_')) as has_late_names,
        bool_or(metric = 'TCC_BUBBLE_sum' and value > 0) as has_bubbles,
    from stg_launch_metrics
    -- One long IN list would become a join with every row.
    where
        metric in ('TCC_EA_RDREQ_sum', 'TCC_EA_WRREQ_sum', 'TCC_EA0_RDREQ_sum', 'TCC_EA0_WRREQ_sum')
        or metric in ('TCC_BUBBLE_sum', 'TCP_TCC_READ_REQ_sum', 'TCP_TOTAL_CACHE_ACCESSES_sum')
        or metric in ('device__gfx_version', 'FETCH_SIZE', 'FetchSize', 'GRBM_GUI_ACTIVE')
    group by campaign, launch_id, of_kernel, of_device
),

generations as (
    select
        campaign, launch_id, of_kernel, of_device,
        has_late_names,
        case
            when version between 90000 and 90399 then 2
            when version between 90400 and 90499 then 3
            when version between 90500 and 90599 then 4
            when version is not null then null
            when regexp_matches(of_device, 'MI ?([56]0|100|2\d\d)(\D|$)|gfx90[0-9a]', 'i') then 2
            when regexp_matches(of_device, 'MI ?3[0-2]\d|gfx94', 'i') then 3
            when regexp_matches(of_device, 'MI ?35\d|gfx95', 'i') then 4
            when has_early_names and not has_late_names then 2
            when has_bubbles then 3
        end as generation,
    from signs
)

select
    campaign, launch_id, of_kernel, of_device,
    generation,
    case generation
        when 2 then ['lines_of_64', 'fetch_size_holds']
        when 3 then ['lines_of_128', 'fetch_size_holds', 'bubbles_are_reads']
        when 4 then ['lines_of_128']
        else if(has_late_names, ['lines_of_128'], ['fetch_size_holds'])
    end as traits,
from generations
