-- One row is a launch, with every quantity of stg_kernel_formulas that its counters give.
create view stg_kernel_rates as
with metrics as (
    select campaign, launch_id, of_kernel, of_device, metric, value, unit from stg_launch_metrics
    union all
    select campaign, launch_id, of_kernel, of_device, unnest(traits), 0, null from stg_amd_architectures
),

terms as (
    select
        metrics.campaign, metrics.launch_id, metrics.of_kernel, metrics.of_device,
        terms.quantity,
        terms.choice,
        terms.scale,
        terms.basis,
        terms.needed,
        terms.term_number,
        max(metrics.value) * any_value(terms.weight) as amount
    from metrics
    inner join stg_kernel_terms as terms on metrics.metric = terms.metric
    where metrics.value is not null and (terms.quantity != 'duration' or metrics.unit = 's')
    group by all
),

sums as (
    select campaign, launch_id, of_kernel, of_device, quantity, choice, scale, basis, sum(amount) as total
    from terms
    group by campaign, launch_id, of_kernel, of_device, quantity, choice, scale, basis, needed
    having count(*) filter (where term_number <= needed) = needed
),

clocked as (
    select
        *,
        nullif(arg_min(total, choice) filter (where quantity = 'sm_clock') over launch, 0) as sm_hz,
        nullif(coalesce(
            arg_min(total, choice) filter (where quantity = 'duration') over launch,
            max(total) filter (where quantity = 'cycles') over launch / sm_hz
        ), 0) as seconds,
        case scale
            when '' then total
            when 'time' then total / seconds
            when 'sm' then total * sm_hz
            when 'smsp'
                then total * coalesce(max(total) filter (where quantity = 'smsp_clock') over launch, sm_hz)
            when 'dram' then total * max(total) filter (where quantity = 'dram_clock') over launch
            when 'l2' then total * max(total) filter (where quantity = 'l2_clock') over launch
            when 'l1' then total * max(total) filter (where quantity = 'l1_clock') over launch
        end as rate
    from sums
    window launch as (partition by campaign, launch_id, of_kernel, of_device)
),

chosen as (
    select
        campaign, launch_id, of_kernel, of_device,
        quantity,
        any_value(seconds) as seconds,
        any_value(sm_hz) as sm_hz,
        arg_min(rate, choice) as best,
        arg_min(basis, choice) filter (where rate is not null) as best_basis
    from clocked
    group by campaign, launch_id, of_kernel, of_device, quantity
)

select
    campaign, launch_id, of_kernel, of_device,
    any_value(seconds) as duration_s,
    any_value(sm_hz) as clock_hz,
    map(list(quantity), list(best)) as rates,
    map(list(quantity), list(best_basis)) as bases
from chosen
group by campaign, launch_id, of_kernel, of_device
