-- The Hodges-Lehmann interval, as a struct of low and high, for the factor between two lists of positive
-- samples (above / below), widened to contain the ratio of their medians. z = 1.959964 gives 95%, which needs
-- four samples a side; with too few it is NULL. Over 100 samples a side are thinned, which only widens it.
create macro ratio_interval(above, below, z := 1.959964) as
case
    when list_min(above) > 0 and list_min(below) > 0 and stg_ratio_rank(above, below, z) >= 1
        -- A lambda over one element names a value, so that the ratios are worked out only once.
        then list_transform(
            [stg_ratios(above, below)],
            lambda ratios: struct_pack(
                low := least(
                    stg_kth(ratios, stg_ratio_rank(above, below, z), 0),
                    list_median(above) / list_median(below)
                ),
                high := greatest(
                    stg_kth(ratios, stg_ratio_rank(above, below, z), 'inf'::double),
                    list_median(above) / list_median(below)
                )
            )
        )[1]
end;
